// Ticking some of a list of names, which may be thousands long.

import { el } from "./dom.js";
import { checkbox } from "./form.js";
import { count } from "./format.js";
import { named } from "./widgets.js";

const MOST_SHOWN = 30;
const FEW = 8;

/** `chosen()` gives the ticked names in the order of `names`, whatever the search shows. */
export function namePicker(title, names, initial) {
  const ticked = new Set(initial);
  const isMany = names.length > FEW;
  const [boxes, tally] = [el("div.choices"), el("p.hint", { role: "status" })];
  const label = "Find by name";
  const search = el("input", { type: "search", placeholder: label, "aria-label": label });
  let found;

  function report() {
    const hidden = found.length - MOST_SHOWN;
    const more = hidden > 0 ? ` Search to reach the other ${count(hidden)}.` : "";
    tally.textContent = `${count(ticked.size)} ticked.${found.length ? more : " Nothing matches."}`;
  }

  function draw() {
    const text = search.value.trim().toLowerCase();
    found = names.filter((name) => name.toLowerCase().includes(text));
    if (isMany) found.sort((a, b) => ticked.has(b) - ticked.has(a));
    const box = (name) => checkbox(named(name), { value: name, checked: ticked.has(name) });
    boxes.replaceChildren(...found.slice(0, MOST_SHOWN).map(box));
    report();
  }

  boxes.onchange = ({ target }) => {
    ticked[target.checked ? "add" : "delete"](target.value);
    report();
  };
  search.oninput = draw;
  // Enter in a search box would otherwise send the form.
  search.onkeydown = (event) => event.key !== "Enter";
  draw();
  return {
    element: el("fieldset.picker", el("legend", title), isMany && search, boxes, isMany && tally),
    chosen: () => names.filter((name) => ticked.has(name)),
  };
}
