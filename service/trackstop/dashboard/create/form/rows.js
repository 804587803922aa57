// A group of fields that can be repeated, such as one for each metric.

import { el } from "../../common/dom.js";
import { controlOf } from "../../common/form.js";
import { button } from "../../common/widgets.js";

/**
 * The rows are read as the list `path`. `make` gives one row's fields, from builders whose pointers
 * are within the row, and from a function that reads one of the row's own choices.
 */
export function fieldRows(fields, { path, title, another, least = 0, make }) {
  const rows = el("div.stack");
  const changed = () => rows.dispatchEvent(new Event("input", { bubbles: true }));
  const more = button(another, () => {
    controlOf(add()).focus();
    changed();
  });
  let serial = 0;

  function add() {
    const prefix = `${path}${++serial}-`;
    const within = ([kind, builder]) => [
      kind,
      (label, pointer, ...rest) =>
        builder(label, `/${path}/0${pointer}`, ...rest.slice(0, -1), {
          name: prefix + pointer.split("/").pop(),
          ...rest.at(-1),
        }),
    ];
    const builders = Object.fromEntries(Object.entries(fields.builders()).map(within));
    const own = make(builders, (choices, name) => choices[prefix + name] ?? "");
    const row = el("fieldset.row", el("legend"), el("div.fields", own));
    const remove = () => {
      fields.remove(row);
      row.remove();
      renumber();
      more.focus();
      changed();
    };
    if (rows.children.length >= least) row.append(button("Remove", remove, "link risky"));
    rows.append(row);
    renumber();
    return row;
  }

  function renumber() {
    [...rows.children].forEach((row, position) => {
      row.firstChild.textContent = `${title} ${position + 1}`;
      for (const { dataset } of row.querySelectorAll("[data-pointer]"))
        dataset.pointer = dataset.pointer.replace(/\d+/, position);
    });
  }

  function load(size) {
    while (rows.children.length < size) add();
  }

  load(least);
  return {
    element: el("div.stack", rows, el("div", more)),
    save: () => rows.children.length,
    load,
  };
}
