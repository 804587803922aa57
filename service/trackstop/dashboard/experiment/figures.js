// Pieces of the figures under a decision's sentence.

import { el } from "../common/dom.js";
import { count, interval } from "../common/format.js";
import { named } from "../common/widgets.js";

const MOST_NAMES = 5;

/** An estimate, with its interval in small type. */
export const estimated = (range, format) =>
  range?.estimate == null ? "–" : [format(range.estimate), el("small", interval(range, format))];

export function armNames(names, most = MOST_NAMES) {
  const shown = names.slice(0, most).map((name, index) => [index > 0 && ", ", named(name)]);
  const others = names.length - most;
  return names.length ? [shown, others > 0 && ` and ${count(others)} more`] : "–";
}

/** A decision keeps the count that it had at its stop, while the arms' counts go on. */
export const pendingNow = ({ decision, arms }) =>
  decision.stop ? arms.reduce((sum, arm) => sum + arm.pending, 0) : decision.pending;

export function awaited(experiment) {
  const pending = pendingNow(experiment);
  return pending > 0 && el("small", `(${count(pending)} pending)`);
}
