// How much better or worse the variants that matter most are than the reference, with their ranges.

import { el } from "../common/dom.js";
import { counted, interval, percent, signed, unitsOf } from "../common/format.js";
import { named, tag } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { failedBy, metricRule } from "./metrics.js";

const MOST_SHOWN = 3;

const hasRange = ({ low, high }) => low != null || high != null;

export function gains(experiment) {
  const { design, decision, arms } = experiment;
  const name = kindsOf(design).goal.reference(design);
  const reference = arms.find((arm) => arm.name === name);
  // While the experiment is held its means are in doubt, so no gain is shown.
  if (!reference || reference.mean === null || decision.held) return null;
  return [challengers(experiment).map((arm) => gain(arm, reference, design)), vetoes(experiment)];
}

function gain(arm, reference, design) {
  const units = unitsOf(design.reward, [arm.mean, reference.mean]);
  const each = design.reward.family === "bernoulli" ? "" : ` per ${nounOf(design)}`;
  const figure = (range, format, suffix) =>
    el(
      "p",
      el("strong", format(range.adjusted ?? range.estimate)),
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
    adjustment(
      arm.lift?.adjusted == null ? [arm.difference, units.difference] : [arm.lift, signed(percent)],
    ),
  );
}

function adjustment([{ adjusted, estimate }, format]) {
  if (adjusted == null || format(adjusted) === format(estimate)) return null;
  return el(
    "p.pair.hint",
    `Measured: ${format(estimate)}. The figures above allow for luck, and are the ones to quote.`,
  );
}

/** The arms of the answer or, if that is the reference, its closest rival that could still win. */
function challengers({ design, decision, arms, disabled }) {
  const sign = design.goal.direction === "minimize" ? -1 : 1;
  const [off, answer] = [new Set(disabled), new Set(kindsOf(design).goal.answer(decision))];
  const merit = (arm) => sign * arm.difference.estimate;
  const measured = arms
    .filter((arm) => arm.mean !== null && arm.difference?.estimate != null)
    .filter((arm) => !off.has(arm.name) && !failedBy(arm).length)
    .sort((a, b) => a.eliminated - b.eliminated || merit(b) - merit(a));
  const chosen = measured.filter((arm) => answer.has(arm.name));
  return chosen.length ? chosen.slice(0, MOST_SHOWN) : measured.slice(0, 1);
}

/** An arm that a guardrail rules out is shown by its harm, and never by its lift. */
function vetoes({ design, arms }) {
  const harms = arms.flatMap((arm) => failedBy(arm).map((name) => [arm, name]));
  const line = ([arm, name]) => {
    const metric = design.metrics.find((each) => each.name === name);
    const change = unitsOf(metric.reward).difference(arm.metrics[name].difference.estimate);
    return el(
      "li",
      tag("Ruled out", "bad"),
      [" ", el("strong", named(arm.name)), " changes ", el("strong", named(name))],
      ` by ${change}, which ${metricRule(metric)}.`,
    );
  };
  const others = harms.length - MOST_SHOWN;
  return (
    harms.length > 0 &&
    el(
      "ul.vetoes",
      harms.slice(0, MOST_SHOWN).map(line),
      others > 0 && el("li.hint", `And ${counted(others, "other")}, under the guardrails below.`),
    )
  );
}
