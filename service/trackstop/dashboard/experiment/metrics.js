// The guardrails and the other metrics, each against the reference.

import { el } from "../common/dom.js";
import { count, counted, duration, number, sentence, unitsOf } from "../common/format.js";
import { figureColumns, named, table, tableCard, tag } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { estimated } from "./figures.js";
import { sourceInWords } from "./sources.js";

const MOST_ARMS = 10;
const SEVERAL = {
  sum: ", and several values are added up",
  max: ", and of several values the largest counts",
};
const FIRST = ", and of several values the first counts";
const STATUSES = {
  safe: ["Safe", "good"],
  harmful: ["Harmful", "bad"],
  open: ["Not known yet"],
};

export function metricsCard(experiment) {
  const { design, arms } = experiment;
  if (!design.metrics.length) return null;
  const reference = kindsOf(design).goal.reference(design);
  const about = `Each against “${reference}”. A variant can win only once it is safe on every guardrail.`;
  return tableCard(
    "Guardrails and metrics",
    about,
    design.metrics.map((metric) => section(metric, experiment, reference)),
    arms.length > MOST_ARMS &&
      el("p.blank", `${counted(arms.length - MOST_ARMS, "more variant")} can be read in the API.`),
  );
}

/** The names of the guardrails that an arm is known to harm. */
export const failedBy = ({ metrics }) =>
  Object.keys(metrics).filter((name) => metrics[name].status === "harmful");

export function metricRule({ reward, direction, margin }) {
  const [worse, better] = direction === "minimize" ? ["rise", "lower"] : ["fall", "higher"];
  if (margin == null) return `only reported, and ${better} is better`;
  return `must not ${worse} by ${unitsOf(reward).gap(margin)} or more`;
}

/**
 * What a metric is made of, in brackets to follow its name. It is empty for a plain posted value.
 */
export function metricSource({ ratio, reward, window: own }) {
  const part = (name) => (name === "reward" ? "the outcome" : `“${name}”`);
  const within = own ? `within ${duration(own.seconds)}` : "";
  const words = ratio
    ? `${part(ratio[0])} divided by ${part(ratio[1])}`
    : reward.event && sourceInWords(reward);
  const all = [words, within].filter(Boolean).join(", ");
  return all && ` (${all})`;
}

/** What a window makes of a visitor with no value of the metric, or with several. */
export function metricCounting(metric, { window: delay }) {
  const { reward, default_reward: silence, adds_up: addsUp } = metric;
  if (!delay || metric.ratio || reward.event) return "";
  const none = silence === null ? "is left out of it" : `counts as ${number(silence)}`;
  const several = reward.family !== "bernoulli" && SEVERAL[delay.aggregate];
  const counting = (addsUp ?? silence !== null) ? several : FIRST;
  return ` A visitor with no value ${none}${several ? counting : ""}.`;
}

function section(metric, { design, decision, arms }, reference) {
  const of = (arm) => arm.metrics[metric.name];
  const rank = (arm) =>
    [
      arm.name === reference,
      arm.name === decision.recommendation,
      of(arm).status === "harmful",
      true,
    ].indexOf(true);
  const shown = arms.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_ARMS);
  const units = unitsOf(
    metric.reward,
    shown.map((arm) => of(arm).mean),
  );
  const title = (arm) => [
    named(arm.name),
    of(arm).status && arm.name !== reference && tag(...STATUSES[of(arm).status]),
  ];
  const columns = figureColumns({
    [`${sentence(nounOf(design))}s`]: (arm) => count(of(arm).observations),
    [units.noun]: (arm) => units.mean(of(arm).mean),
    Difference: (arm) => estimated(of(arm).difference, units.difference),
  });
  const rule = `${metricSource(metric)} ${metricRule(metric)}.${metricCounting(metric, design)}`;
  const element = table([["Variant", title], ...columns], shown, "metrics");
  element.prepend(el("caption", el("strong", named(metric.name)), rule));
  return element;
}
