// The search of a space.

import { hasAnswer } from "../../common/decision.js";
import { el } from "../../common/dom.js";
import { count, number, percent, plainPercent } from "../../common/format.js";
import { named } from "../../common/widgets.js";
import { awaited } from "../../experiment/figures.js";
import { pointsCard } from "../../space/points.js";
import { valueText } from "../../space/scale.js";
import { surfacePanel } from "../../space/surface.js";

export const space = {
  rule: "surrogate",
  title: "Gaussian process",
  tests: false,
  noun: "observation",
  /** What it changes in the goal `best`, whose arms are points here. */
  ofGoal: {
    compares: false,
    aim: ({ goal }) =>
      `The point with the ${goal.direction === "minimize" ? "lowest" : "highest"} mean`,
  },
  armsPanel: ({ drawn }) => drawn(pointsCard),

  figures({ decision, design, arms }) {
    const { risk, statistic, threshold } = decision;
    const limit = el("small", `(limit ${plainPercent(design.delta)})`);
    const chosen = decision.confident ? "Choose" : "Converged on";
    const other = decision.withdrawn ? "Was chosen" : "Best so far";
    return [
      [hasAnswer(decision) ? chosen : other, settings(decision.point)],
      ["Observations", count(decision.observations), awaited({ decision, arms })],
      ["Points tried", count(arms.filter((arm) => arm.observations).length)],
      risk !== null && ["Risk under the model", percent(risk), limit],
      threshold !== null && ["Evidence", number(statistic), el("small", `of ${number(threshold)}`)],
    ];
  },
  charts: ({ add, design, signal }) => [add(surfacePanel(design, signal))],

  // The leader moves a little at every fit, so its changes are no events.
  events: () => [],
  designRows: ({ space: parameters, model, fallback_arm: fallback }) => [
    ...Object.entries(parameters).map(([name, each]) => [named(name), range(each)]),
    ["Stopping", model ? `Norm at most ${number(model.norm_bound)}` : "Gaussian process"],
    ["Fallback point", named(fallback)],
  ],
};

/** A point's values, each on a line of its own. */
function settings(point) {
  const line = ([name, value]) => el("div", named(`${name}=${valueText(value)}`));
  return point ? Object.entries(point).map(line) : "–";
}

function range({ low, high, step, log, choices }) {
  if (choices) return choices.map((choice, index) => [index > 0 && ", ", named(String(choice))]);
  return [`${low} to ${high}`, step && `, in steps of ${step}`, log && ", logarithmic"];
}
