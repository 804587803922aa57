// One page of a long list, so that a wide node costs no more to draw than a narrow one.

import { count } from "../../../common/format.js";
import { pager } from "../../../common/widgets.js";

const PAGE_SIZE = 10;

/** The page's items, and its pager if there are other pages. */
export function paged(items, page, turnTo) {
  const [start, end] = [page * PAGE_SIZE, Math.min((page + 1) * PAGE_SIZE, items.length)];
  const turns = {
    previous: page > 0 && (() => turnTo(page - 1)),
    next: end < items.length && (() => turnTo(page + 1)),
  };
  const position = `${count(start + 1)}–${count(end)} of ${count(items.length)}`;
  return [items.slice(start, end), items.length > PAGE_SIZE && pager(position, turns)];
}
