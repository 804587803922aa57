// The safe choices that fields hold until somebody changes them, and the words that explain them.

import { sentence, unitsOf } from "../../common/format.js";
import { AS, tidy, Unreadable } from "../../common/typed.js";
import { kindsChosen } from "../../kinds/registry.js";
import { startOf } from "../../kinds/starts.js";
import { amountOf } from "./builders.js";
import { hasSeenEvents, pastAmounts } from "./events.js";

const isRate = ({ family }) => family === "bernoulli";
export const isRevenue = (choices) =>
  startOf(choices).isRevenue === true &&
  ["numeric", "bounded"].includes(choices.family) &&
  choices.direction !== "minimize";

/** An amount that is typed in another field, or undefined. */
function typed(choices, name, as = amountOf(choices.family)) {
  try {
    return as.read(choices[name].trim());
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
  return `${sentence(stepInWords(today, margin, choices, choices.direction))}. Closer than this, either will do.`;
}

export const gainReader = (choices) => (isRate(choices) ? AS.rateGain : AS.amountGain);

/** A hoped-for gain in the outcome's own units, or undefined if that needs today's figure. */
export const effectOf = ({ share, amount }, today) =>
  amount ?? (today ? tidy(share * Math.abs(today)) : undefined);

/** “From 3% to 3.3%, a change of 10%”, for a step in the better direction. */
export function stepInWords(today, step, reward, direction) {
  const { plain } = unitsOf(reward);
  const better = tidy(today + (direction === "minimize" ? -step : step));
  const share = AS.percent.write(tidy(step / Math.abs(today), 2));
  return `from ${plain(today)} to ${plain(better)}, a change of ${share}`;
}

export function aboutGain(choices) {
  const [today, gain] = [
    typed(choices, "baseline"),
    typed(choices, "expected_effect", gainReader(choices)),
  ];
  const step = gain && today && effectOf(gain, today);
  if (!(step > 0))
    return `Optional, such as 10% or ${isRate(choices) ? "0.3 points" : "$0.40"}. A wrong guess costs time, never correctness.`;
  return `${sentence(stepInWords(today, step, choices, choices.direction))}.`;
}

/**
 * The usual way for outcomes to arrive. A window counts a visitor with no outcome as 0, which is
 * right for a purchase and wrong for a measurement.
 */
export function usualArrival(choices) {
  if (!isRate(choices) && !isRevenue(choices)) return "every";
  return hasSeenEvents() && !startOf(choices).isRange ? "events" : "window";
}

export const isFed = (choices) => kindsChosen(choices).goal.live && choices.arrival === "events";

export const usualCap = (choices) =>
  isFed(choices) ? pastAmounts(choices)?.suggested_cap : undefined;

/**
 * Orders are added up, since counting only the first would favour a variant with one large order.
 */
export const usualAggregate = ({ family, direction }) =>
  ["numeric", "bounded", "poisson"].includes(family) && direction !== "minimize" ? "sum" : "once";

const [HOUR, WEEK] = [3600, 604_800];

/** The design's minimum duration. Unless one is given, the server sets it by this rule. */
export const minimumSeconds = ({ min_seconds: given, window: delay, reward }) =>
  given ?? (reward.event || delay?.seconds >= HOUR ? WEEK : 0);

export const aboutMinimum = ({ arrival }) =>
  ({
    events: "If empty, a week. Type 0 for none.",
    window: "If empty, a week, unless the time to convert is under an hour. Type 0 for none.",
  })[arrival] ?? "If empty, none. On live traffic, 7 days take in every weekday.";

export const capLabel = (choices) =>
  isRevenue(choices) ? "Cap on one visitor's revenue" : "Highest outcome";

export const aboutCap = (choices) =>
  isRevenue(choices) &&
  (usualCap(choices)
    ? `Nearly all past buyers spent under ${usualCap(choices)}.`
    : "Above nearly every order.") + " It keeps one huge order from picking the winner.";

export function baselineLabel(choices) {
  if (!kindsChosen(choices).goal.live) return "Typical outcome";
  if (isRate(choices)) return "Conversion rate today";
  return isRevenue(choices) ? "Revenue per visitor today" : "Average today";
}
