// A patient's outcome, and corrections to their record.

import { openDialog } from "../common/dialog.js";
import { el } from "../common/dom.js";
import { field, invalid, required, valueOf } from "../common/form.js";
import { named } from "../common/widgets.js";
import { doseField, onsetField, outcomeOf, reasonField, responseField } from "./controls.js";
import { startField, toxicityField, WHY } from "./controls.js";
import { dayValue, momentOf, onsetOf } from "./days.js";
import { patientName } from "./labels.js";

const UNKNOWN = "Not known yet";

export function enterOutcome(desk, patient) {
  const asksResponse = desk.takesResponses && patient.response === null;
  const toxicity =
    patient.reward === null &&
    toxicityField("reward", "/reward", asksResponse ? UNKNOWN : "Choose…");
  openDialog({
    title: "Enter an outcome",
    action: "Record outcome",
    content: [
      el("p", named(patientName(patient)), ", at ", named(patient.arm), "."),
      toxicity && [toxicity, onsetField(toxicity, "onset", "/occurred_at")],
      asksResponse && responseField("response", "/response", UNKNOWN),
    ],
    async onSubmit(controls) {
      const [seen, response] = [outcomeOf(controls.reward), outcomeOf(controls.response)];
      if (seen === undefined && response === undefined)
        throw invalid(toxicity ? "/reward" : "/response", "Choose the outcome.");
      const { assignment_id, unit, arm } = patient;
      const reward = seen ?? patient.reward;
      const occurred_at = onsetOf(controls.onset, patient.started_at);
      // An observation must say whether there was a toxicity. A response that is known sooner is
      // sent as a cohort's row or, for a patient with no id, as a correction.
      if (reward !== null)
        await desk.post("observations", { assignment_id, reward, response, occurred_at });
      else if (unit !== null) await desk.post("cohorts", { arm, patients: [{ unit, response }] });
      else
        await desk.post("corrections", {
          assignment_id,
          response,
          reason: "The response came first.",
        });
    },
  });
}

export function correct(desk, patient) {
  const started = dayValue(patient.started_at);
  const seen = patient.occurred_at ? dayValue(patient.occurred_at) : "";
  const outcome = toxicityField(
    "reward",
    "/reward",
    patient.assignment_id && UNKNOWN,
    patient.reward,
  );
  const excluded = el("input", { type: "checkbox", checked: !patient.evaluable });
  const facts = el(
    "fieldset.fields",
    { disabled: patient.void },
    patient.assignment_id &&
      field("Patient id", { name: "unit", pointer: "/unit", value: patient.unit }),
    doseField("Dose given", desk.experiment.design, patient.arm),
    outcome,
    onsetField(outcome, "onset", "/occurred_at", { value: seen }),
    desk.takesResponses &&
      responseField(
        "response",
        "/response",
        patient.response === null && UNKNOWN,
        patient.response,
      ),
    startField("start", "/started_at", started),
    el("label.check.wide", excluded, "Not evaluable: treated, but not counted"),
  );
  // A record that is left out takes no other change, so none can be typed and then lost.
  const oninput = () => (facts.disabled = voided.checked);
  const voided = el("input", { type: "checkbox", checked: patient.void, oninput });

  function changesIn({ unit, arm, reward, response, start, onset }) {
    const fresh = (value, before) => (value === before ? undefined : value);
    const toxicity = outcomeOf(reward) ?? null;
    const changes = {
      unit: unit && fresh(valueOf(unit), patient.unit),
      arm: fresh(arm.value, patient.arm),
      response: fresh(outcomeOf(response), patient.response),
      evaluable: fresh(!excluded.checked, patient.evaluable),
      started_at: start.value === started ? undefined : momentOf(start),
    };
    // A toxicity on the first day is kept from falling before the start. The server checks any
    // other day itself.
    if (onset.value !== seen) {
      const isFirstDay = onset.value === start.value;
      changes.occurred_at = isFirstDay
        ? onsetOf(onset, changes.started_at ?? patient.started_at)
        : momentOf(onset);
    }
    if (patient.void || toxicity !== patient.reward)
      Object.assign(changes, toxicity === null ? { pending: true } : { reward: toxicity });
    return changes;
  }

  openDialog({
    title: "Correct a patient's record",
    action: "Record correction",
    content: [
      el("p", named(patientName(patient)), ". The earlier values stay on the audit trail."),
      facts,
      el("label.check", voided, "Never treated, or entered by mistake: leave this patient out"),
      reasonField("/reason"),
      field("Decided by", { name: "author", pointer: "/author", hint: "Optional." }),
    ],
    async onSubmit(controls) {
      const changes = voided.checked ? { void: !patient.void || undefined } : changesIn(controls);
      if (Object.values(changes).every((each) => each === undefined))
        throw invalid("", "Nothing has changed.");
      const { assignment_id, observation_id } = patient;
      await desk.post("corrections", {
        ...(assignment_id ? { assignment_id } : { observation_id }),
        ...changes,
        reason: required(controls.reason, WHY),
        author: valueOf(controls.author),
      });
    },
  });
}
