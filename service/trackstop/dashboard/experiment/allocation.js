// Where the observations went, against where they should go.

import { el } from "../common/dom.js";
import { counted, number, percent } from "../common/format.js";
import { card, facts, legend, named } from "../common/widgets.js";

const MOST_BARS = 6;

/** The optimal split is unknown until every arm has data; until then, show the share being given. */
export const target = (arm) => arm.optimal_weight ?? arm.weight;
export const targetName = (arm) => (arm.optimal_weight === null ? "Target" : "Optimal");

export function allocationCard({ arms, cost, design }) {
  const total = arms.reduce((sum, arm) => sum + arm.observations, 0) || 1;
  let bars = arms.map((arm) => ({
    name: arm.name,
    weight: target(arm),
    share: arm.observations / total,
  }));
  let rest = [];
  if (bars.length > MOST_BARS) {
    bars.sort((a, b) => b.share + b.weight - a.share - a.weight);
    [bars, rest] = [bars.slice(0, MOST_BARS - 1), bars.slice(MOST_BARS - 1)];
  }
  const largest = Math.max(...bars.flatMap(({ share, weight }) => [share, weight]));
  const widest = Math.min(1.15 * largest, 1) || 1;
  const length = (share) => `${(100 * share) / widest}%`;
  const tick = targetName(arms[0]);
  const label = ({ name, share, weight }) =>
    el("div.label", named(name), el("span", percent(share), el("small", ` / ${percent(weight)}`)));
  const sum = (name) => rest.reduce((added, bar) => added + bar[name], 0);
  return card(
    "Allocation",
    tick === "Optimal"
      ? "The optimal split decides soonest, given the means so far."
      : "The share of the traffic so far, and of new traffic.",
    legend(["bar", "Actual"], ["tick", tick]),
    el(
      "ul.shares",
      bars.map((bar) =>
        el(
          "li",
          label(bar),
          el(
            "div.track",
            el("div.fill", { style: { width: length(bar.share) } }),
            el("div.goal", { style: { left: length(bar.weight) } }),
          ),
        ),
      ),
      rest.length > 0 &&
        el(
          "li",
          label({
            name: counted(rest.length, "other"),
            share: sum("share"),
            weight: sum("weight"),
          }),
        ),
    ),
    cost && costFacts(cost, design),
  );
}

/** What the test has cost so far, in the outcome's own units. For a rate, those are conversions. */
function costFacts({ leader, against_leader: lost, against_equal_split: extra }, { reward }) {
  const isRate = reward.family === "bernoulli";
  const amount = (value) =>
    isRate ? counted(Math.round(Math.abs(value)), "conversion") : number(Math.abs(value));
  const change = (value) =>
    value === 0 || (isRate && Math.abs(value) < 0.5)
      ? "no difference"
      : `about ${amount(value)} ${value > 0 ? "worse" : "better"}`;
  const rows = facts("dl.facts", [
    [["Against serving ", named(leader), " to all"], change(lost)],
    ["Against an equal split", change(extra)],
  ]);
  return el("div.cost", el("h3", "What it has cost so far"), rows);
}
