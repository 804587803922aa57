// A modal form. The browser's own dialog element keeps the focus inside, and closes on Escape.

import { el } from "./dom.js";
import { clearErrors, showErrors } from "./form.js";

export const KEEP_OPEN = Symbol("keep the form open");

/**
 * `onSubmit` gets the form's controls. It may throw a Problem, which is shown, or return content
 * to show in place of the form, or KEEP_OPEN. Otherwise the dialog closes.
 */
export function openDialog({ title, content, action, danger = false, extra, onSubmit }) {
  const close = () => dialog.close();
  const failure = el("p.error.general", { role: "alert" });
  const submit = el(danger ? "button.danger" : "button.primary", action);
  const cancel = el("button", { type: "button", onclick: close }, "Cancel");
  const form = el(
    "form",
    { novalidate: true, onsubmit },
    content,
    failure,
    el("footer", extra, cancel, submit),
  );
  const dialog = el(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    el("h2", title),
    form,
  );

  dialog.oncancel = (event) => {
    if (cancel.disabled) event.preventDefault();
  };

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    clearErrors(form);
    // Closing the dialog would not call the request back, so Cancel is not on offer meanwhile.
    [submit.ariaDisabled, cancel.disabled] = ["true", true];
    try {
      const outcome = await onSubmit(form.elements);
      if (outcome === KEEP_OPEN) return;
      if (!outcome) return close();
      const done = el("button.primary", { type: "button", onclick: close }, "Done");
      form.replaceChildren(el("div", { role: "status" }, outcome), el("footer", done));
      done.focus();
    } catch (problem) {
      failure.textContent = showErrors(form, problem, { focus: true });
    } finally {
      [submit.ariaDisabled, cancel.disabled] = [null, false];
    }
  }

  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
