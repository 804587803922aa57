// Where a clinician runs the trial: what can be done now, the patients, and what comes next.

import { EXPERIMENTS, Problem, send } from "../common/api.js";
import { el, patch } from "../common/dom.js";
import { counted } from "../common/format.js";
import { card, named } from "../common/widgets.js";
import { amendBudget, closeCohort, reopen } from "./amending.js";
import { enrol, enterCohort } from "./enrolling.js";
import { axisLabels, doseNames, toxicities } from "./labels.js";
import { patientTable } from "./patients.js";

const MOST_PATHWAYS = 24;
const RETRY = 3000;
const REOPENING = [
  "no_longer_supported",
  "recommended_dose_eliminated",
  "trial_would_go_on",
  "review_needed",
];

/** `kind` says whether the design is `timed`, and whether it `responds` to efficacy. */
export function deskPanel(kind, refresh, signal, charts) {
  const desk = { kind, refresh, patients: [] };
  const [actions, table, ahead, rules] = ["div.desk-actions", "div", "div", "ol.rules-list"].map(
    (selector) => el(selector),
  );
  const failure = el("p.error.desk-failure", { role: "alert" });
  const listing = card("Patients", null, actions, failure, table);
  listing.classList.add("flush");
  let reading = new AbortController();

  async function read() {
    reading.abort();
    reading = new AbortController();
    const attempt = AbortSignal.any([signal, reading.signal]);
    const get = async (route) => (await send("GET", `${desk.path}/${route}`, null, attempt)).items;
    try {
      desk.patients = await get("patients");
      failure.textContent = "";
      patch(table, patientTable(desk));
      const paths = isListable(desk) ? await get("pathways?cohorts=1") : null;
      patch(ahead, pathways(paths, desk.experiment.design));
    } catch (problem) {
      if (attempt.aborted) return;
      if (!(problem instanceof Problem)) throw problem;
      if (problem.code === "too_many_pathways")
        return patch(ahead, pathways(null, desk.experiment.design));
      failure.textContent = `This list may be out of date. ${problem.message}`;
      setTimeout(() => attempt.aborted || read(), RETRY);
    }
  }

  return {
    element: el(
      "div.stack",
      listing,
      charts,
      el(
        "div.columns",
        card("What comes next", "Once everyone under way has finished follow-up.", ahead),
        card("Rules", null, rules),
      ),
    ),
    update(experiment) {
      Object.assign(desk, { experiment, path: `${EXPERIMENTS}/${experiment.id}` });
      patch(actions, buttons(desk));
      patch(rules, experiment.trial.rules.map((rule) => el("li", rule)));
      read();
    },
  };
}

function buttons(desk) {
  const { decision, trial } = desk.experiment;
  const button = (text, kind, open) =>
    el(`button.${kind}`, { type: "button", onclick: () => open(desk) }, text);
  const canReopen =
    decision.reason === "manual" || decision.warnings.some(({ code }) => REOPENING.includes(code));
  return [
    trial.places > 0 && button("Enrol a patient", "primary.for-write", enrol),
    button("Enter a cohort", "for-write", enterCohort),
    trial.open_cohort && !decision.stop && button("Close the cohort", "for-write", closeCohort),
    [null, "budget", "manual"].includes(decision.reason) &&
      button("Amend the size", "for-admin", amendBudget),
    canReopen && button("Reopen the trial", "for-admin", reopen),
  ];
}

/** Spares the server a list that would be too long to show. */
const isListable = ({ experiment: { decision, trial } }) =>
  decision.stop || decision.pending + trial.places < MOST_PATHWAYS / 2;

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

function pathways(paths, design) {
  if (paths?.length === 0) return el("p.blank", "The trial has ended.");
  const names = doseNames(design);
  const label = (dose) => axisLabels(names)[names.indexOf(dose)];
  const then = ({ next_dose: next, selection }) =>
    next ?? (selection === null ? "End, with no dose" : `End, and select ${selection}`);
  const steps = (paths ?? []).map(({ steps: [step] }) => step);
  const rows = [...Map.groupBy(steps, then)].map(([outcome, group]) => [
    outcome,
    [...new Set(group.map((step) => byDose(step, label)))],
  ]);
  if (!paths || rows.flatMap(([, seen]) => seen).length > MOST_PATHWAYS)
    return el("p.blank", "Too many results are still possible to list them.");
  const row = ([outcome, seen]) =>
    el("tr", el("td", seen.map((text) => el("div", named(text)))), el("td", named(outcome)));
  return el(
    "table.pathways",
    el("thead", el("tr", el("th", "With"), el("th", "Next dose"))),
    el("tbody", rows.map(row)),
  );
}
