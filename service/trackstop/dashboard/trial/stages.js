// A trial's expansions, each with its own patients' toxicities and responses by dose.

import { el } from "../common/dom.js";
import { count, interval, percent, plainPercent } from "../common/format.js";
import { figureColumns, named, table, tableCard, tag } from "../common/widgets.js";

export function stageCards({ trial: { stages } }) {
  return stages
    .map((stage, position) => stageCard(stage, stages.length > 1 ? ` ${position + 1}` : ""))
    .reverse();
}

function rate(events, known, low, high) {
  if (!known) return "–";
  return [
    `${count(events)} of ${count(known)}`,
    el("small", `(${interval({ low, high }, percent)})`),
  ];
}

function stageCard({ doses, enrolled, patients, strata, toxicity_stop: rule }, number) {
  const columns = {
    Patients: ({ patients: size, pending }) => [
      count(size),
      pending > 0 && el("small", `(${count(pending)} awaited)`),
    ],
    Toxicities: (dose) =>
      rate(dose.toxicities, dose.patients - dose.pending, dose.toxicity_low, dose.toxicity_high),
    "Chance too toxic": (dose) => percent(dose.chance_too_toxic),
    Responses: (dose) => rate(dose.responses, dose.assessed, dose.response_low, dose.response_high),
  };
  const byStratum = ({ name }) =>
    Object.entries(strata)
      .map(([stratum, sizes]) => `${stratum}: ${sizes[name] ?? 0}`)
      .join(", ");
  const title = (dose) => [
    named(dose.name),
    !dose.open && tag(dose.failed ? "Too toxic" : "Closed", "warn"),
    byStratum(dose) && el("small", named(byStratum(dose))),
  ];
  return tableCard(
    `Expansion${number}`,
    `${count(enrolled)} of ${count(patients)} enrolled. A dose closes once its toxicity rate is above ${plainPercent(rule.limit)} with ${plainPercent(rule.confidence)} certainty. The escalation's patients are not in these figures.`,
    table([["Dose", title], ...figureColumns(columns)], doses),
  );
}
