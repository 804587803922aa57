// A plan, as an answer to "how many observations will this take?"

import { el } from "../common/dom.js";
import { count, percent, roughly } from "../common/format.js";
import { GUARANTEES } from "../common/vocabulary.js";
import { facts, named } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";

const MOST_SHARES = 5;
const MOST_RULES = 10;

export function estimate(plan, design, supposition) {
  const size = plan.expected_observations;
  const { method } = kindsOf(design);
  const advice = method.caution(size, design);
  return [
    size === null
      ? el("p.size", "It may never stop")
      : el(
          "p.size",
          `About ${roughly(Math.round(size))} `,
          el("small", `${method.noun}s`),
        ),
    el("p.hint", `If ${supposition}.`),
    advice && el("p.notice", advice),
    facts("dl.facts", [
      plan.lower_bound > 0 && ["Least for any method", roughly(Math.ceil(plan.lower_bound))],
      ["Error guarantee", GUARANTEES[plan.guarantee]],
      plan.boundaries && ["Go up at a rate of", `≤ ${percent(plan.boundaries.escalation)}`],
      plan.boundaries && ["Go down at a rate of", `> ${percent(plan.boundaries.deescalation)}`],
    ]),
    plan.weights && size !== null && split(plan.weights, design.arms),
    plan.decision_table && rules(plan.decision_table, design.sampling.cohort_size ?? 3),
  ];
}

function split(weights, arms) {
  const shares = arms.map((name, position) => [named(name), weights[position]]);
  if (shares.length > MOST_SHARES) {
    const rest = shares.sort((a, b) => b[1] - a[1]).splice(MOST_SHARES - 1);
    shares.push([
      `${count(rest.length)} other arms`,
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
