// Small pieces that several pages share.

import { el } from "./dom.js";
import { count } from "./format.js";
import { inThisTab } from "./storage.js";

/** The address of the list of experiments, with the page and the filter that it last had. */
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

/** A card with no padding, so that its table reaches from edge to edge. */
export function tableCard(...parts) {
  const element = card(...parts);
  element.classList.add("flush");
  return element;
}

/** A select with no visible label. `options` are pairs of a value and its text. */
export function menu(label, options, { value, ...attributes } = {}) {
  const option = ([each, text]) => el("option", { value: each, selected: each === value }, text);
  return el("select", { "aria-label": label, ...attributes }, options.map(option));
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

/**
 * A cell that carries its column's title. A narrow screen stacks the table's cells, shows each
 * one's title above it, and hides the figures that are not known.
 */
export function cell(title, kind, content) {
  const isUnknown = kind === "figure" && content === "–";
  return el("td", { class: isUnknown ? "figure unknown" : kind, "data-label": title }, content);
}

/**
 * Each column is a title, a function that gives an item's cell, and optionally the cells' class.
 * The first column heads the rows.
 */
export function table([first, ...rest], items, kind) {
  const row = (item) =>
    el(
      "tr",
      el("th", { scope: "row" }, first[1](item)),
      rest.map(([title, content, style]) => cell(title, style, content(item))),
    );
  const head = [first, ...rest].map(([title, , style]) => el("th", { class: style }, title));
  return el(
    "table.stacked",
    { class: kind },
    el("thead", el("tr", head)),
    el("tbody", items.map(row)),
  );
}

/** Columns of numbers for `table`, from an object of titles and functions. */
export const figureColumns = (columns) =>
  Object.entries(columns).map(([title, content]) => [title, content, "figure"]);

/** The items on one page of a long list, and a pager if there are other pages. */
export function paged(items, size, wanted, turnTo) {
  const page = Math.min(wanted, Math.max(Math.ceil(items.length / size) - 1, 0));
  const [start, end] = [page * size, Math.min((page + 1) * size, items.length)];
  const turns = {
    previous: page > 0 && (() => turnTo(page - 1)),
    next: end < items.length && (() => turnTo(page + 1)),
  };
  const position = `${count(start + 1)}–${count(end)} of ${count(items.length)}`;
  return [items.slice(start, end), items.length > size && pager(position, turns)];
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
