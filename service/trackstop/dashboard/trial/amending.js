// A patient's outcome, corrections, and the changes to a trial that need a reason.

import { send } from "../common/api.js";
import { openDialog } from "../common/dialog.js";
import { el } from "../common/dom.js";
import { field, invalid } from "../common/form.js";
import { named } from "../common/widgets.js";
import {
  doseField,
  localDay,
  outcomeOf,
  reasonField,
  required,
  responseField,
  startField,
  startOf,
  toxicityField,
} from "./controls.js";
import { days, patientName } from "./labels.js";

const WHY = "Say why, for the audit trail.";

export function enterOutcome(desk, patient) {
  const window = desk.experiment.design.sampling.window_days;
  const isKnown = patient.reward !== null;
  openDialog({
    title: "Enter an outcome",
    action: "Record outcome",
    content: [
      el("p", named(patientName(patient)), ", at ", named(patient.arm), "."),
      !isKnown && toxicityField("reward", "/reward", "Choose…"),
      desk.kind.responds &&
        responseField("response", "/response", "Not known yet", patient.response),
    ],
    async onSubmit(controls) {
      if (isKnown) required(controls.response, "/response", "Choose the response.");
      else required(controls.reward, "/reward", "Choose the outcome.");
      const reward = isKnown ? patient.reward : outcomeOf(controls.reward);
      if (reward === 0 && patient.follow_up_days < window - Math.min(window / 10, 1)) {
        const followed = `This patient has had ${days(patient.follow_up_days)} of ${window}.`;
        throw invalid("/reward", `${followed} Wait, or correct the day on which they started.`);
      }
      const { assignment_id } = patient;
      const body = { assignment_id, reward, response: outcomeOf(controls.response) };
      await send("POST", `${desk.path}/observations`, body);
      desk.refresh();
    },
  });
}

export function correct(desk, patient) {
  const started = localDay(patient.started_at);
  const unknown = (value) => value === null && "Not known yet";
  const voided = el("input", { type: "checkbox", checked: patient.void });
  const excluded = el("input", { type: "checkbox", checked: !patient.evaluable });
  openDialog({
    title: "Correct a patient's record",
    action: "Record correction",
    content: [
      el("p", named(patientName(patient)), ". The earlier values stay on the audit trail."),
      el(
        "div.fields",
        el("div.wide", doseField("Dose given", desk.experiment.design, patient.arm)),
        toxicityField("reward", "/reward", unknown(patient.reward), patient.reward),
        desk.kind.responds &&
          responseField("response", "/response", unknown(patient.response), patient.response),
        desk.kind.timed && startField("start", "/started_at", started),
      ),
      el("label.check", excluded, "Not evaluable: treated, but not counted"),
      el("label.check", voided, "Never treated, or entered by mistake: leave this patient out"),
      reasonField("/reason"),
      field("Decided by", { name: "author", pointer: "/author", hint: "Optional." }),
    ],
    async onSubmit({ arm, reward, response, start, reason, author }) {
      const fresh = (value, before) => (value === before ? undefined : value);
      const changes = {
        arm: fresh(arm.value, patient.arm),
        reward: fresh(outcomeOf(reward), patient.void ? null : patient.reward),
        response: fresh(outcomeOf(response), patient.response),
        evaluable: fresh(!excluded.checked, patient.evaluable),
        started_at: start?.value === started ? undefined : startOf(start, "/started_at"),
      };
      const changed = Object.values(changes).some((each) => each !== undefined);
      if (voided.checked ? patient.void : !changed) throw invalid("/arm", "Nothing has changed.");
      const { assignment_id, observation_id } = patient;
      await send("POST", `${desk.path}/corrections`, {
        ...(assignment_id ? { assignment_id } : { observation_id }),
        ...(voided.checked ? { void: true } : changes),
        reason: required(reason, "/reason", WHY),
        author: author.value.trim() || null,
      });
      desk.refresh();
    },
  });
}

function withReason(desk, { title, action, text, fields, request }) {
  openDialog({
    title,
    action,
    content: [el("p", text), fields, reasonField("/note")],
    async onSubmit(controls) {
      await request(required(controls.reason, "/note", WHY), controls);
      desk.refresh();
    },
  });
}

export const closeCohort = (desk) =>
  withReason(desk, {
    title: `Close cohort ${desk.experiment.trial.open_cohort}?`,
    action: "Close cohort",
    text: "It takes nobody else, and the next dose is decided on the patients it has.",
    request: (note) => send("POST", `${desk.path}/cohorts/close`, { note }),
  });

export const amendBudget = (desk) =>
  withReason(desk, {
    title: "Amend the number of patients",
    action: "Amend",
    text: "A trial that ended because it was full goes on if the number is raised.",
    fields: field("Patients in all", {
      name: "budget",
      pointer: "/max_observations",
      type: "number",
      value: desk.experiment.trial.budget,
    }),
    request: (note, { budget }) =>
      send("PATCH", desk.path, { max_observations: Number(budget.value), note }),
  });

export const reopen = (desk) =>
  withReason(desk, {
    title: "Reopen the trial?",
    action: "Reopen",
    text: "The rules decide again on the records as they stand. It goes on, or ends with the dose that they now select.",
    request: (note) => send("POST", `${desk.path}/reopen`, { note }),
  });
