// The design in plain sentences, to be read before it is fixed for good.

import { conditionInWords } from "../common/conditions.js";
import { el } from "../common/dom.js";
import { count, counted, duration, number, plainPercent } from "../common/format.js";
import { quoted, unitsOf } from "../common/format.js";
import { metricCounting, metricRule, metricSource } from "../experiment/metrics.js";
import { layerInWords, sourceInWords } from "../experiment/sources.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { minimumSeconds, stepInWords } from "./form/usual.js";

const MOST_NAMES = 12;
const OUTCOMES = {
  bernoulli: "a yes or a no",
  numeric: "any number",
  gaussian: "a bell-shaped measurement",
  poisson: "a count of events",
  exponential: "a waiting time",
};
const REPEATS = {
  once: " Only a visitor's first order counts, and any later one is refused.",
  sum: " Their orders are added up.",
  max: " Their largest value counts.",
};

const isTrial = (design) => !(design.space || kindsOf(design).method.tests);

/** `own` are the labels and values of the fields that the goal and the method have added. */
export function review(design, own) {
  const { goal } = kindsOf(design);
  const [first, ...rest] = [goal.aim(design)].flat();
  const lines = [
    ...(design.space ? ranges(design) : [compared(design), payloads(design)]),
    ["It looks for ", first[0].toLowerCase(), first.slice(1), rest, "."],
    outcomes(design),
    ...own.map(([label, text]) => `${label}: ${text}.`),
    ...(design.metrics ?? []).map(
      (metric) =>
        `“${metric.name}”${metricSource(metric)} ${metric.margin ? "" : "is "}${metricRule(metric)}.${metricCounting(metric, design)}`,
    ),
    design.covariate === null && "It ignores what visitors did before the test.",
    design.covariate &&
      `Each assignment may bring a covariate from ${number(design.covariate.low)} to ${number(design.covariate.high)}.`,
    design.audience && `Only visitors for whom ${conditionInWords(design.audience)} take part.`,
    design.layer && `It takes the visitors in ${layerInWords(design.layer)}.`,
    design.segments?.length > 0 && `Its results can be divided by ${quoted(design.segments)}.`,
    design.sampling?.rule === "thompson" &&
      "It earns while it learns, so it may never reach a confident answer.",
    hope(design),
    certainty(design),
    length(design),
    goal.live && serving(design, design.fallback_arm ?? design.goal.control ?? design.arms[0].name),
  ];
  return el(
    "ul.review",
    lines.filter(Boolean).map((line) => el("li", line)),
  );
}

function compared(design) {
  const { arms, order = "" } = kindsOf(design).goal.words;
  const names = design.arms.map(({ name }) => name);
  return `It compares ${count(names.length)} ${arms.toLowerCase()}${order}: ${quoted(names, MOST_NAMES)}.`;
}

function ranges({ space }) {
  const range = ([name, { low, high, step }]) =>
    `It tries “${name}” from ${low} to ${high}, in steps of ${step}.`;
  const model = "It supposes a smooth curve, and can miss a narrow peak.";
  return [...Object.entries(space).map(range), model];
}

function payloads({ arms }) {
  const given = arms.filter(({ payload }) => payload != null);
  const each = ({ name, payload }) => `${JSON.stringify(payload).slice(0, 200)} with “${name}”`;
  const others = given.length < arms.length ? ", and nothing with the others" : "";
  return given.length > 0 && `Your code gets ${given.map(each).join(", ")}${others}.`;
}

function outcomes(design) {
  const { reward, window: delay } = design;
  const beyond = reward.clip ? "counts as the bound" : "is refused";
  const kind =
    OUTCOMES[reward.family] ??
    `a number from ${number(reward.low)} to ${number(reward.high)}, and anything beyond ${beyond}`;
  const caveat =
    reward.family === "numeric" && !design.space ? ", so the guarantee is approximate" : "";
  const source = reward.event ? ` For each visitor it is ${sourceInWords(reward)}.` : "";
  const first = `Each outcome is ${kind}${caveat}.${source}`;
  if (!delay)
    return kindsOf(design).goal.live ? `${first} All must be reported, the zeros too.` : first;
  const silence = number(delay.default_reward ?? 0);
  const repeats =
    reward.family === "bernoulli" || reward.event ? "" : REPEATS[delay.aggregate ?? "once"];
  return `${first} Visitors have ${duration(delay.seconds)} to convert, and otherwise count as ${silence}.${repeats}`;
}

function hope({ expected_effect: effect, baseline, reward, goal }) {
  if (effect === undefined) return null;
  const step = baseline ? `: ${stepInWords(baseline, effect, reward, goal.direction)}` : "";
  return `You hope for a gain of ${unitsOf(reward).gap(effect)}${step}.`;
}

function certainty(design) {
  if (isTrial(design)) return null;
  const { epsilon } = design.goal;
  const risk = `You accept a ${plainPercent(design.delta ?? 0.05)} risk of a wrong answer.`;
  if (epsilon === undefined) return risk;
  if (!epsilon) return `${risk} Any difference matters, so a tie is never decided.`;
  return `${risk} A difference below ${unitsOf(design.reward).gap(epsilon)} does not matter.`;
}

function length(design) {
  const { min_observations: least, max_observations: budget } = design;
  const seconds = minimumSeconds(design);
  const noun = nounOf(design);
  const minimum = [seconds && duration(seconds), least && counted(least, noun)].filter(Boolean);
  const start = minimum.length ? `It runs for at least ${minimum.join(" and ")}. ` : "";
  if (isTrial(design)) return start;
  if (!budget) return `${start}It has no budget, so it runs until it has an answer or you stop it.`;
  return `${start}It ends at ${count(budget)} ${noun}s, with or without an answer.`;
}

function serving({ coverage = 1, on_stop: after = "if_confident", space }, fallback) {
  const share =
    coverage < 1
      ? `${plainPercent(coverage)} of visitors take part, and the rest get “${fallback}”. `
      : "";
  const answer = space
    ? "the best value if the search converges"
    : "the winner if there is a confident one";
  const then = {
    if_confident: `${answer}, and otherwise “${fallback}”`,
    recommendation: "the leader, even if it is not certain",
    fallback: `“${fallback}”, whatever the result`,
  }[after];
  return `${share}After the stop, new visitors get ${then}.`;
}
