// What depends on the list of arms: a choice of one of them, and their payloads.

import { el } from "../../common/dom.js";
import { controlOf, field, setOptions, valueOf } from "../../common/form.js";
import { AS } from "../../common/typed.js";

const MOST_PAYLOADS = 50;

/** What `name` is called in the edited list. If only its own line has changed, it was renamed. */
function successor(name, before, after) {
  const position = before.indexOf(name);
  const isSame = (each, index) => index === position || each === after[index];
  if (position >= 0 && before.length === after.length && before.every(isSame))
    return after[position];
  return after.includes(name) ? name : undefined;
}

/**
 * Returns a function that fills a select with the current arms. Until a person chooses, the first
 * arm is selected. Their choice follows a renaming, and is cleared if its arm is removed.
 */
export function armChoice(select) {
  let listed = [];
  return (arms, unset) => {
    const { dataset } = select;
    const chosen = dataset.edited && successor(dataset.arm, listed, arms);
    if (chosen || !dataset.edited) [dataset.arm, listed] = [chosen || "", arms];
    const lost = dataset.edited && dataset.arm && !chosen;
    const blank = unset ? [["", unset]] : lost || !arms.length ? [["", "Choose…"]] : [];
    setOptions(select, [...blank, ...arms.map((name) => [name, name])]);
    select.value = chosen || (blank.length ? "" : arms[0]);
    select.oninput = () => ([dataset.arm, listed] = [select.value, arms]);
  };
}

/** A field for each arm's payload, which stays with its arm as the list is edited. */
export function payloadFields() {
  const fields = el("div.fields");
  const about =
    "What your code gets with each variant, such as a price, a colour, true or false, or any JSON.";
  const tooMany = el("p.hint", `For more than ${MOST_PAYLOADS}, set payloads through the API.`);
  let typed = [];
  let shown;

  function follow(arms) {
    tooMany.hidden = arms.length <= MOST_PAYLOADS;
    if (shown === JSON.stringify(arms)) return;
    shown = JSON.stringify(arms);
    for (const each of typed) {
      const name = successor(each.name, each.among, arms);
      if (name) Object.assign(each, { name, among: arms });
    }
    const make = (name, position) => {
      const oninput = ({ target }) => {
        typed = typed.filter((each) => each.name !== name);
        typed.push({ name, among: arms, text: target.value });
      };
      const value = typed.find((each) => each.name === name)?.text;
      const pointer = `/arms/${position}/payload`;
      return field(`Payload of “${name}”`, { pointer, value, oninput, as: AS.payload });
    };
    fields.replaceChildren(...(tooMany.hidden ? arms.map(make) : []));
  }

  return {
    element: el(
      "details.payloads",
      el("summary", "Payloads"),
      el("p.hint", about),
      fields,
      tooMany,
    ),
    follow,
    /** The arms as a request has them. */
    attach: (arms) =>
      arms.map((name, position) => {
        const element = fields.children[position];
        return { name, payload: element && valueOf(controlOf(element)) };
      }),
    save: () => typed,
    load(saved) {
      [typed, shown] = [saved, null];
    },
  };
}
