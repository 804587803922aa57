// A plan, as an answer to "how long will this take, and will it end with an answer?"

import { el } from "../common/dom.js";
import { count, counted, duration, percent, roughly } from "../common/format.js";
import { GUARANTEES } from "../common/vocabulary.js";
import { facts, named } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { minimumSeconds } from "./form/usual.js";

const MOST_SHARES = 5;
const MOST_RULES = 10;
const DAY = 86_400;
// The estimate warns from this chance of ending undecided, and above this length in days.
const RISKY = 0.1;
const LONG = 90;

/** `tied` is the plan for equal means, if one was made. `traffic` is the visitors a day. */
export function estimate({ plan, tied, design, traffic, words }) {
  const { needed, undecided_rate: undecided } = plan;
  const budget = design.max_observations;
  // With a budget, the mean size would hide the runs that it cuts short.
  const size = undecided === null ? plan.expected_observations : (needed?.mean ?? null);
  const days = traffic > 0 && ((visitors) => Math.ceil(daysFor(visitors, design, traffic)));
  const isCutShort =
    days &&
    budget &&
    daysFor(budget, { ...design, min_seconds: 0 }, traffic) * DAY < minimumSeconds(design);
  const cautions = [
    kindsOf(design).goal.caution(design),
    kindsOf(design).method.caution?.(plan.expected_observations, design),
    budget &&
      undecided >= RISKY &&
      `The budget of ${count(budget)} is too small: ${chance(undecided)} of such tests end with no answer.` +
        (needed ? ` Nine in ten have one by ${roughly(needed.high)}.` : ""),
    isCutShort &&
      `At this traffic the budget is spent before the minimum of ${duration(minimumSeconds(design))}, so it would end with no answer.`,
    days &&
      size &&
      days(size) > LONG &&
      "That is a long test. Fewer variants, or a larger difference that matters, would shorten it.",
  ].filter(Boolean);
  const both = (visitors) => [roughly(visitors), days && `, ${counted(days(visitors), "day")}`];
  const content = [
    size === null
      ? el(
          "p.size",
          design.sampling.rule === "thompson" ? "It runs until you stop it" : "It may never decide",
        )
      : el("p.size", `About ${roughly(Math.round(size))} `, el("small", `${nounOf(design)}s`)),
    days && size && el("p.days", `About ${counted(days(size), "day")}`),
    el("p.hint", `If ${words}.`),
    cautions.map((text) => el("p.notice", text)),
    facts("dl.facts", [
      needed && ["8 in 10 tests take", `${roughly(needed.low)} to ${roughly(needed.high)}`],
      needed && days && ["In days", `${count(days(needed.low))} to ${count(days(needed.high))}`],
      undecided !== null && [
        "Chance of no answer",
        budget || !needed ? chance(isCutShort ? 1 : undecided) : "None: no budget",
      ],
      tied &&
        size !== null && ["If nothing differs", tied.needed ? both(tied.needed.mean) : "No answer"],
      ["Error guarantee", GUARANTEES[plan.guarantee]],
      plan.boundaries && ["Go up at a rate of", `≤ ${percent(plan.boundaries.escalation)}`],
      plan.boundaries && ["Go down at a rate of", `> ${percent(plan.boundaries.deescalation)}`],
    ]),
    plan.weights?.length > 2 && size !== null && split(plan.weights, design.arms),
    plan.decision_table && rules(plan.decision_table, design.sampling.cohort_size ?? 3),
  ];
  return { content, cautions };
}

/** No formula gives the length of a search in a range. */
export function withoutPlan({ max_observations: budget }) {
  const about =
    "The size of a search cannot be estimated beforehand: it depends on the shape of the curve.";
  const cautions = budget ? [] : ["With no budget, a flat curve can take very long."];
  return { content: [el("p.hint", about), cautions.map((text) => el("p.notice", text))], cautions };
}

/**
 * The days until a decision. They include the last visitor's time to convert, and are never fewer
 * than the minimum duration.
 */
function daysFor(visitors, design, traffic) {
  const { coverage = 1, layer, window: delay } = design;
  const least = minimumSeconds(design);
  const wait = delay ? delay.seconds + (delay.grace_seconds ?? delay.seconds / 10) : 0;
  return Math.max(
    visitors / (traffic * (coverage || 1) * (layer ? layer.to - layer.from : 1)) + wait / DAY,
    least / DAY,
  );
}

/** Writes a chance to the nearest 5%, since it is an estimate. */
function chance(share) {
  if (share < 0.025) return "under 5%";
  return share > 0.975 ? "over 95%" : `about ${5 * Math.round(20 * share)}%`;
}

function split(weights, arms) {
  const shares = arms.map(({ name }, position) => [named(name), weights[position]]);
  if (shares.length > MOST_SHARES) {
    const rest = shares.sort((a, b) => b[1] - a[1]).splice(MOST_SHARES - 1);
    shares.push([
      `${count(rest.length)} others`,
      rest.reduce((sum, [, weight]) => sum + weight, 0),
    ]);
  }
  return [
    el("h3", "Optimal split"),
    facts(
      "dl.facts",
      shares.map(([name, weight]) => [name, percent(weight)]),
    ),
  ];
}

function rules(table, cohortSize) {
  const rows = table.filter(({ patients }) => patients % cohortSize === 0).slice(0, MOST_RULES);
  const row = ({
    patients,
    escalate_at_most: up,
    deescalate_at_least: down,
    eliminate_at_least: out,
  }) =>
    el(
      "tr",
      [patients, `≤ ${up}`, `≥ ${down}`, out === null ? "–" : `≥ ${out}`].map((text) =>
        el("td.figure", text),
      ),
    );
  const head = ["Patients", "Up", "Down", "Drop"].map((text) => el("th.figure", text));
  return [
    el("h3", "Toxicities that move the dose"),
    el("table.rules", el("thead", el("tr", head)), el("tbody", rows.map(row))),
  ];
}
