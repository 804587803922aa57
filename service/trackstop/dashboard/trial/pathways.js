// What the rules will do after each possible result of the patients under way.

import { el } from "../common/dom.js";
import { counted } from "../common/format.js";
import { named } from "../common/widgets.js";
import { axisLabels, doseNames, toxicities } from "./labels.js";

// The results that lead to one dose are folded away if there are more than this many.
const MOST_UNFOLDED = 6;

/** What is seen at each dose, whichever cohort it is in. */
function byDose({ results }, label) {
  const groups = Map.groupBy(results, ({ dose }) => dose);
  const words = [...groups].map(([dose, group]) => {
    const total = (name) => group.reduce((sum, result) => sum + result[name], 0);
    const responded =
      group[0].responses === null ? "" : `, ${counted(total("responses"), "response")}`;
    const both = total("both") ? ` (${total("both")} with both)` : "";
    const seen = toxicities(total("toxicities")) + responded + both;
    return `${seen} in ${total("patients")} at ${label(dose)}`;
  });
  return words.join("; ");
}

/** `paths` is null where the server finds too many to list. */
export function pathways(paths, { design, decision }) {
  if (paths === null) return el("p.blank", "Too many results are still possible to list them.");
  if (!paths.length)
    return el(
      "p.blank",
      decision.stop ? "The trial has ended." : "No change of dose is ahead just now.",
    );
  const names = doseNames(design);
  const label = (dose) => axisLabels(names)[names.indexOf(dose)];
  const then = ({ next_dose: next, selection }) =>
    next ?? (selection === null ? "End, with no dose" : `End, and select ${selection}`);
  const row = ([outcome, group]) => {
    const seen = [...new Set(group.map((step) => byDose(step, label)))];
    const lines = seen.map((text) => el("div", named(text)));
    const folded =
      seen.length > MOST_UNFOLDED && el("summary", `Any of ${counted(seen.length, "result")}`);
    return el(
      "tr",
      el("td", folded ? el("details", folded, lines) : lines),
      el("td", named(outcome)),
    );
  };
  const steps = paths.map(({ steps: [step] }) => step);
  return el(
    "table.pathways",
    el("thead", el("tr", el("th", "With"), el("th", "Next dose"))),
    el("tbody", [...Map.groupBy(steps, then)].map(row)),
  );
}
