// How much better or worse the variant that matters most is than the reference, with its range.

import { el } from "../common/dom.js";
import { interval, percent, signed, unitsOf } from "../common/format.js";
import { named } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";

const hasRange = ({ low, high }) => low != null || high != null;

export function gain(experiment) {
  const { design, decision, arms } = experiment;
  const name = kindsOf(design).goal.reference(design);
  const reference = arms.find((arm) => arm.name === name);
  const arm = reference && challenger(experiment);
  // The figures of a held experiment are the very thing in doubt.
  if (!arm || reference.mean === null || decision.held) return null;
  const units = unitsOf(design.reward, [arm.mean, reference.mean]);
  const each = design.reward.family === "bernoulli" ? "" : ` per ${nounOf(design)}`;
  const figure = (range, format, suffix) =>
    el(
      "p",
      el("strong", format(range.estimate)),
      suffix,
      hasRange(range) && el("small", `range ${interval(range, format)}`),
      // Where the baseline may move, only the difference ever gets a range.
      !hasRange(arm.difference) && el("small", "no range yet"),
    );
  return el(
    "div.gain",
    { role: "group", "aria-label": "Gain" },
    el(
      "p.pair",
      [named(arm.name), " ", el("b", units.mean(arm.mean))],
      [" against ", named(reference.name), " ", el("b", units.mean(reference.mean))],
    ),
    arm.lift?.estimate != null && figure(arm.lift, signed(percent), " lift"),
    figure(arm.difference, units.difference, each),
  );
}

/** The recommended arm or, if that is the reference, its closest rival. */
function challenger({ design, decision, arms, disabled }) {
  const sign = design.goal.direction === "minimize" ? -1 : 1;
  const off = new Set(disabled);
  const merit = (arm) => sign * arm.difference.estimate;
  const measured = arms
    .filter((arm) => arm.mean !== null && arm.difference?.estimate != null && !off.has(arm.name))
    .sort((a, b) => a.eliminated - b.eliminated || merit(b) - merit(a));
  return measured.find((arm) => arm.name === decision.recommendation) ?? measured[0];
}
