// The safe choices that fields hold until somebody changes them, and the words that explain them.

import { unitsOf } from "../../common/format.js";
import { AS, tidy, Unreadable } from "../../common/typed.js";
import { kindsChosen } from "../../kinds/registry.js";
import { startOf } from "../../kinds/starts.js";
import { amountOf } from "./builders.js";

const isRate = ({ family }) => family === "bernoulli";
export const isRevenue = (choices) =>
  startOf(choices).isRevenue === true &&
  ["numeric", "bounded"].includes(choices.family) &&
  choices.direction !== "minimize";

/** An amount that is typed in another field, or undefined. */
function typed(choices, name) {
  try {
    return amountOf(choices.family).read(choices[name].trim());
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
}

/** A twentieth of today's figure. No fixed number could suit both a rate of 0.3% and one of 30%. */
export function usualMargin(choices) {
  const today = typed(choices, "baseline");
  const room = isRate(choices) ? 100 * Math.min(today, 1 - today) : Math.abs(today);
  return room > 0 ? tidy(room / 20, 2) : "";
}

export function aboutMargin(choices) {
  const [today, margin] = [typed(choices, "baseline"), typed(choices, "epsilon")];
  if (margin === 0) return "With 0, equal variants can run for ever.";
  if (!(margin > 0 && today > 0)) return "Closer than this, either will do.";
  const { plain } = unitsOf(choices);
  const better = today + (choices.direction === "minimize" ? -margin : margin);
  const share = AS.percent.write(tidy(margin / today, 2));
  return `From ${plain(today)} to ${plain(better)}, a change of ${share}. Closer than this, either will do.`;
}

/** Counting silence as zero is right for purchases, and wrong for a measurement. */
export const usualArrival = (choices) =>
  isRate(choices) || isRevenue(choices) ? "window" : "every";

export const usualAggregate = (choices) => (isRevenue(choices) ? "sum" : "once");

const [HOUR, WEEK] = [3600, 604_800];

/** The design's minimum duration. Unless one is given, the server sets it by this rule. */
export const minimumSeconds = ({ min_seconds: given, window: delay }) =>
  given ?? (delay?.seconds >= HOUR ? WEEK : 0);

export const aboutMinimum = ({ arrival }) =>
  arrival === "window"
    ? "If empty, a week, unless the time to convert is under an hour. Type 0 for none."
    : "If empty, none. On live traffic, 7 days take in every weekday.";

export const capLabel = (choices) =>
  isRevenue(choices) ? "Cap on one visitor's revenue" : "Highest outcome";

export const aboutCap = (choices) =>
  isRevenue(choices) &&
  "Above nearly every order. It keeps one huge order from picking the winner.";

export function baselineLabel(choices) {
  if (!kindsChosen(choices).goal.live) return "Typical outcome";
  if (isRate(choices)) return "Conversion rate today";
  return isRevenue(choices) ? "Revenue per visitor today" : "Average today";
}
