// What the lists of keys, webhooks and exclusions share.

import { send } from "../common/api.js";
import { currentCaller } from "../common/caller.js";
import { copyButton } from "../common/copying.js";
import { openDialog } from "../common/dialog.js";
import { el, patch } from "../common/dom.js";
import { field } from "../common/form.js";
import { liveFrame } from "../common/live.js";
import { poll } from "../common/poll.js";
import { button, pager, table, tableCard } from "../common/widgets.js";

const PAGE_SIZE = 50;

/** `columns` are pairs of a title and a function of an item and `refresh`. The first heads the row. */
export function listing({ title, about, path, columns, empty, adding, add, signal }) {
  const results = el("div");
  const frame = liveFrame(results);
  const paths = [];
  let cursors = [];
  const address = () =>
    `${path}?limit=${PAGE_SIZE}${cursors.length ? `&cursor=${cursors.at(-1)}` : ""}`;
  const turnTo = (wanted) => {
    cursors = wanted;
    paths[0] = address();
    refresh();
  };
  const withRefresh = columns.map(([name, content]) => [name, (item) => content(item, refresh)]);
  paths.push(address());
  const refresh = poll(paths, {
    signal,
    interval: 5000,
    onProblem: frame.showProblem,
    onData({ items, next_cursor: next }) {
      const turns = {
        previous: cursors.length > 0 && (() => turnTo(cursors.slice(0, -1))),
        next: next !== null && (() => turnTo([...cursors, next])),
      };
      const pages = (turns.previous || turns.next) && pager(`Page ${cursors.length + 1}`, turns);
      patch(results, items.length ? table(withRefresh, items) : el("p.blank", empty), pages);
      frame.showContent();
    },
  });
  const toolbar = el(
    "div.toolbar",
    button(adding, () => add(refresh), "for-admin"),
  );
  return tableCard(title, about, toolbar, frame.element);
}

export const scopeColumn = [
  "Experiments",
  ({ prefix }) => (prefix ? el("code", `${prefix}…`) : "All"),
];

export const prefixField = () =>
  field("Only experiments whose id starts with", {
    name: "prefix",
    pointer: "/prefix",
    value: currentCaller().prefix,
    placeholder: "All experiments",
    hint: "End it with a dash, as in shop-",
  });

export function secretShown(headline, secret) {
  const control = field("Secret", {
    value: secret,
    readonly: true,
    hint: "It is not shown again.",
  });
  control.addEventListener("focusin", ({ target }) => target.select());
  control.querySelector(".entry").append(copyButton("the secret"));
  return [el("p.headline", headline), control];
}

export function confirmRemoval({ title, action, about, path, refresh }) {
  openDialog({
    title,
    action,
    danger: true,
    cautious: true,
    content: el("p", about),
    async onSubmit() {
      await send("DELETE", path).finally(refresh);
    },
  });
}
