// The best of a space's sampled points.

import { hasAnswer } from "../common/decision.js";
import { count, unitsOf } from "../common/format.js";
import { figureColumns, named, table, tableCard, tag } from "../common/widgets.js";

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
  const title = ["Point", (arm) => [named(arm.name), arm === chosen && mark]];
  const best = tried.sort((a, b) => sign * (a.estimate - b.estimate)).slice(0, SHOWN);
  const rows = [chosen, ...best.filter((arm) => arm !== chosen)].filter(Boolean);
  return tableCard(
    "Points",
    `The best ${best.length} of ${count(tried.length)} by the model, which pools near points.`,
    table([title, ...figureColumns(columns)], rows),
  );
}
