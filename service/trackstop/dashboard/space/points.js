// The best of a space's sampled points.

import { hasAnswer } from "../common/decision.js";
import { el } from "../common/dom.js";
import { count, unitsOf } from "../common/format.js";
import { card, cell, named, tag } from "../common/widgets.js";

const SHOWN = 10;

export function pointsCard({ arms, design, decision }) {
  const sign = design.goal.direction === "minimize" ? 1 : -1;
  const tried = arms.filter((arm) => arm.observations && arm.estimate !== null);
  if (!tried.length) return null;
  const units = unitsOf(design.reward);
  // The model may recommend a point between those that were tried.
  const name = decision.withdrawn || decision.held ? null : decision.recommendation;
  const chosen = name && (arms.find((arm) => arm.name === name) ?? { name, observations: 0 });
  const mark = tag(hasAnswer(decision) ? "Recommended" : "Best so far", "lead");
  const columns = {
    Observations: (arm) => count(arm.observations),
    Observed: (arm) => units.mean(arm.mean),
    Model: (arm) => units.mean(arm.estimate),
  };
  const row = (arm) =>
    el(
      "tr",
      el("th", { scope: "row" }, named(arm.name), arm === chosen && mark),
      Object.entries(columns).map(([label, text]) => cell(label, "figure", text(arm))),
    );
  const heads = Object.keys(columns).map((label) => el("th.figure", { scope: "col" }, label));
  const best = tried.sort((a, b) => sign * (a.estimate - b.estimate)).slice(0, SHOWN);
  const element = card(
    "Points",
    `The best ${best.length} of ${count(tried.length)} by the model, which pools near points.`,
    el(
      "table.stacked",
      el("thead", el("tr", el("th", { scope: "col" }, "Point"), heads)),
      el("tbody", [chosen, ...best.filter((arm) => arm !== chosen)].filter(Boolean).map(row)),
    ),
  );
  element.classList.add("flush");
  return element;
}
