// Where a clinician runs the trial: what can be done now, the patients, and what comes next.

import { EXPERIMENTS, Problem, request, send, unreachable } from "../common/api.js";
import { keyedBy } from "../common/creation.js";
import { el, patch } from "../common/dom.js";
import { renewable } from "../common/signals.js";
import { button, card, tableCard } from "../common/widgets.js";
import * as committee from "./committee.js";
import { inClinicalWords } from "./controls.js";
import { enrol, enterCohort } from "./enrolling.js";
import { pathways } from "./pathways.js";
import { patientTable } from "./patients.js";
import { stageCards } from "./stages.js";

const RETRY = 3000;
const REOPENING = [
  "no_longer_supported",
  "recommended_dose_eliminated",
  "trial_would_go_on",
  "review_needed",
];

/**
 * `kind` is the dose rule's entry in `kinds/methods`. Each dialog is given the *desk*, which has
 * the trial's `path`, `kind`, `experiment` and `patients`, and a function to `post` with.
 */
export function deskPanel(kind, refresh, signal, charts) {
  const desk = { kind, refresh, post, patients: [] };
  const [actions, decisions] = [el("div.desk-actions"), el("div.buttons-row")];
  const [stages, table, ahead, rules] = ["div.stack", "div", "div", "ol.rules-list"].map(
    (selector) => el(selector),
  );
  const failure = el("p.error.desk-failure", { role: "alert" });
  const listing = tableCard("Patients", null, actions, failure, table);
  const board = card("Committee", "Each decision goes on the record with its reason.", decisions);
  board.classList.add("for-admin", "no-print");
  const renew = renewable(signal);

  /** `token` makes a second try count once, and `tag` is the ETag that the trial must still have. */
  async function post(route, body, { token, tag } = {}) {
    const headers = { ...(token && keyedBy(token, body)), ...(tag && { "If-Match": tag }) };
    const response = await request(`${desk.path}/${route}`, { method: "POST", body, headers })
      .catch(inClinicalWords)
      .finally(refresh);
    return response.json().catch(unreachable);
  }

  async function read() {
    const attempt = renew();
    const get = async (route) => (await send("GET", `${desk.path}/${route}`, null, attempt)).items;
    try {
      desk.patients = await get("patients");
      failure.textContent = "";
      patch(table, patientTable(desk));
      patch(ahead, pathways(await get("pathways?cohorts=1"), desk.experiment));
    } catch (problem) {
      if (attempt.aborted) return;
      if (!(problem instanceof Problem)) throw problem;
      if (problem.code === "too_many_pathways")
        return patch(ahead, pathways(null, desk.experiment));
      failure.textContent = `This list may be out of date. ${problem.message}`;
      setTimeout(() => attempt.aborted || read(), RETRY);
    }
  }

  const next = card("What comes next", "Once everyone under way has finished follow-up.", ahead);
  return {
    element: el(
      "div.stack",
      stages,
      board,
      listing,
      charts,
      el("div.columns", next, card("Rules", null, rules)),
    ),
    update(experiment) {
      const { id, design, trial } = experiment;
      const takesResponses = Boolean(
        kind.responds || trial.stages.length || design.sampling.backfill,
      );
      Object.assign(desk, { experiment, takesResponses, path: `${EXPERIMENTS}/${id}` });
      patch(actions, patientButtons(desk));
      patch(decisions, committeeButtons(desk));
      patch(stages, stageCards(experiment));
      patch(
        rules,
        trial.rules.map((rule) => el("li", rule)),
      );
      read();
    },
  };
}

function patientButtons(desk) {
  const { decision, trial } = desk.experiment;
  const offer = (text, open, kind = "for-write") => button(text, () => open(desk), kind);
  const canReopen =
    decision.reason === "manual" || decision.warnings.some(({ code }) => REOPENING.includes(code));
  return [
    trial.places > 0 && offer("Enrol a patient", enrol, "primary for-write"),
    trial.backfill_dose !== null &&
      offer("Enrol a backfill", () => enrol(desk, { backfill: true })),
    offer("Enter a cohort", enterCohort),
    trial.open_cohort && !decision.stop && offer("Close the cohort", committee.closeCohort),
    canReopen && offer("Reopen the trial", committee.reopen, "for-admin"),
  ];
}

function committeeButtons(desk) {
  const { decision, trial, arms } = desk.experiment;
  const offer = (text, open) => button(text, () => open(desk));
  const escalates = !trial.stages.length;
  const hasDose = arms.some((arm) => arm.observations > 0 && !arm.eliminated);
  return [
    escalates &&
      [null, "budget", "manual"].includes(decision.reason) &&
      offer("Amend the size", committee.amendBudget),
    escalates && offer("Add a dose", committee.addDose),
    arms.some((arm) => !arm.eliminated) && offer("Close a dose", committee.closeDose),
    hasDose && offer("Choose the dose", committee.chooseDose),
    hasDose && decision.stop && offer("Start an expansion", committee.startExpansion),
  ];
}
