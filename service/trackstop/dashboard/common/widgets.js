// Small pieces that several pages share.

import { el } from "./dom.js";
import { inThisTab } from "./storage.js";

/** The list as it was left, with its page and its filter. */
export const listAddress = () => inThisTab.get("list") ?? "#/";

export const backToList = () => el("a.button", { href: "#/" }, "All experiments");

export const breadcrumb = () => el("a.back", { href: listAddress() }, "← Experiments");

/** With the class `for-write` or `for-admin`, only a key with that role is offered it. */
export const button = (text, onclick, kind, label) =>
  el("button", { type: "button", class: kind, "aria-label": label, onclick }, text);

export const tag = (text, kind) => el("span.tag", { class: kind }, text);

export function emptyState(title, text, ...actions) {
  return el("div.card.empty", el("h2", title), el("p", text), actions);
}

export function card(title, explanation, ...content) {
  const head = el("header", el("h2", title), explanation && el("p", explanation));
  return el("section.card", { "aria-label": title }, head, content);
}

/** Users' text, isolated so that right-to-left characters cannot reorder what surrounds it. */
export const named = (text) => el("bdi", text);

/** `items` are pairs of a mark's class and its meaning. */
export function legend(...items) {
  const entry = ([mark, text]) => el("li", el(`span.mark.${mark}`), text);
  return el("ul.legend", items.map(entry));
}

/** A list of terms and values. A row that is falsy is left out. */
export function facts(selector, rows) {
  const row = ([term, ...value]) => el("div", el("dt", term), el("dd", value));
  return el(selector, rows.filter(Boolean).map(row));
}

/** A cell that carries its column's name, which it shows when a phone stacks the table. */
export const cell = (label, kind, ...content) =>
  el("td", { class: kind, "data-label": label }, content);

/** A phone leaves out a figure that is not known. */
export const figureCell = (label, value) =>
  cell(label, value === "–" ? "figure unknown" : "figure", value);

/** `columns` are pairs of a title and a function of an item. The first heads the row. */
export function table([first, ...rest], items, kind) {
  const row = (item) =>
    el(
      "tr",
      el("th", { scope: "row" }, first[1](item)),
      rest.map(([title, content]) => cell(title, null, content(item))),
    );
  const head = [first, ...rest].map(([title]) => el("th", title));
  return el(
    "table.stacked",
    { class: kind },
    el("thead", el("tr", head)),
    el("tbody", items.map(row)),
  );
}

export function pager(text, { previous, next }) {
  // A disabled button would drop the keyboard's focus on reaching the last page.
  const turn = (label, onclick) =>
    el("button", { type: "button", onclick, "aria-disabled": String(!onclick) }, label);
  return el(
    "nav.pager",
    { "aria-label": "Pages" },
    el("span", text),
    turn("Previous", previous),
    turn("Next", next),
  );
}
