// Pieces of the figures under a decision's sentence.

import { el } from "../common/dom.js";
import { count } from "../common/format.js";
import { named } from "../common/widgets.js";

const MOST_NAMES = 5;

export const armName = (name) => (name === null ? "–" : named(name));

export function armNames(names) {
  const shown = names.slice(0, MOST_NAMES).map((name, index) => [index > 0 && ", ", named(name)]);
  const others = names.length - MOST_NAMES;
  return names.length ? [shown, others > 0 && ` and ${count(others)} more`] : "–";
}

/** A decision keeps the count that it had at its stop, while the arms' counts go on. */
export const pendingNow = ({ decision, arms }) =>
  decision.stop ? arms.reduce((sum, arm) => sum + arm.pending, 0) : decision.pending;

export function awaited(experiment) {
  const pending = pendingNow(experiment);
  return pending > 0 && el("small", `(${count(pending)} pending)`);
}
