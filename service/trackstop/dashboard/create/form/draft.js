// Keeps what has been typed, in this tab, so that leaving the form does not empty it.

import { inThisTab } from "../../common/storage.js";

/** Each control under a key that does not depend on which others are shown. */
function keyed(form) {
  const fields = [...form.querySelectorAll(".field :is(input, select, textarea)[name]")];
  const groups = Map.groupBy(fields, (control) => control.closest(".field").dataset.pointer);
  return [...groups].flatMap(([pointer, controls]) =>
    controls.map((control, position) => [`${pointer} ${position}`, control]),
  );
}

/** `parts` have fields that come and go, which they `save` and `load` themselves. */
export function saveDraft(form, parts, token) {
  const edits = keyed(form)
    .filter(([, control]) => control.dataset.edited)
    .map(([key, { value, checked, dataset }]) => [key, { value, checked, arm: dataset.arm }]);
  const draft = {
    token,
    question: form.elements.question.value,
    parts: parts.map((part) => part.save()),
    edits: Object.fromEntries(edits),
  };
  inThisTab.set("draft", JSON.stringify(draft));
}

export const savedDraft = () => JSON.parse(inThisTab.get("draft"));
export const discardDraft = () => inThisTab.set("draft", null);

/** Puts `draft`, or none, in place of the saved one. */
export const replaceDraft = (draft) => inThisTab.set("draft", draft && JSON.stringify(draft));

/** `adapt` brings the rest of the form into line with what has been restored so far. */
export function restoreDraft(form, parts, draft, adapt) {
  parts.forEach((part, position) => draft.parts[position] && part.load(draft.parts[position]));
  // This runs twice, because restoring the kind of outcome clears the amounts in its units.
  const restore = () => {
    for (const [key, control] of keyed(form)) {
      if (!draft.edits[key]) continue;
      const { value, checked, arm } = draft.edits[key];
      Object.assign(control, { value, checked });
      Object.assign(control.dataset, { edited: "true" }, arm !== undefined && { arm });
    }
    adapt();
  };
  restore();
  restore();
}
