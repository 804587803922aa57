// Enrolling a patient, and entering a whole cohort.

import { send } from "../common/api.js";
import { openDialog } from "../common/dialog.js";
import { el } from "../common/dom.js";
import { field, invalid } from "../common/form.js";
import { named } from "../common/widgets.js";
import {
  doseField,
  outcomeOf,
  reasonField,
  required,
  responseField,
  startField,
  startOf,
  toxicityField,
} from "./controls.js";

/** Ids that differ only in case or spaces are one patient, typed twice. */
const plain = (id) => id.toLowerCase().replace(/\s/g, "");

/** `desk` holds the trial's `path` and `kind`, its `experiment` and `patients`, and `refresh`. */
export function enrol(desk) {
  openDialog({
    title: "Enrol a patient",
    action: "Enrol",
    content: [
      el("p", "The rules choose the dose when you enrol. Treat with the dose that is then shown."),
      field("Patient id", { name: "unit", pointer: "/unit", spellcheck: "false" }),
    ],
    async onSubmit({ unit }) {
      const id = required(unit, "/unit", "Give the patient's id, so that they count once.");
      const earlier = desk.patients.find((patient) => plain(patient.unit ?? "") === plain(id));
      if (earlier)
        throw invalid("/unit", `“${earlier.unit}” is already in cohort ${earlier.cohort}.`);
      const { arm, round, warnings } = await send("POST", `${desk.path}/assignments`, { unit: id });
      desk.refresh();
      if (warnings) return warnings.map(({ message }) => el("p.notice", message));
      return [
        el("p.headline", "Treat ", named(id), " with ", named(arm)),
        el("p", `They are in cohort ${round}.`),
      ];
    },
  });
}

export function enterCohort(desk) {
  const { design, decision, trial } = desk.experiment;
  const open = desk.kind.timed ? [] : desk.patients.filter((each) => each.pending && each.unit);
  const waiting = open.filter(({ cohort }) => cohort === open[0].cohort);
  const expected = waiting[0]?.arm ?? decision.next_dose;
  const rows = el("div.patient-rows");
  const addRow = (patient) => rows.append(patientRow(desk.kind, rows.children.length, patient));
  waiting.forEach(addRow);
  const size = waiting.length + trial.places || design.sampling.cohort_size;
  while (rows.children.length < size) addRow();

  const backfill = el("input", { type: "checkbox", name: "backfill" });
  const dialog = openDialog({
    title: "Enter a cohort",
    action: "Record cohort",
    content: [
      el("p", "Record a whole cohort at the dose that was given. Empty rows are left out."),
      doseField("Dose given", design, expected),
      rows,
      el("button.quiet", { type: "button", onclick: () => addRow() }, "Add a patient"),
      el("label.check", backfill, "Backfill: count them at this dose, and do not move the trial"),
      reasonField("/note", "Needed if the rules called for another dose, or for none."),
    ],
    async onSubmit(controls) {
      const { arm, reason } = controls;
      const patients = [...rows.children].map((_, row) => patientOf(controls, row));
      const rowOf = [...patients.keys()].filter((row) => patients[row]);
      if (!rowOf.length) throw invalid("/patients/0/unit", "Enter at least one patient.");
      if (arm.value !== expected && !backfill.checked)
        required(reason, "/note", "The rules did not call for this dose now. Say why it was given.");
      const body = {
        arm: arm.value,
        patients: patients.filter(Boolean),
        backfill: backfill.checked,
        note: reason.value.trim() || null,
      };
      await send("POST", `${desk.path}/cohorts`, body).catch((problem) => {
        for (const error of problem.errors ?? [])
          error.pointer = error.pointer.replace(/\d+/, (sent) => rowOf[sent]);
        throw problem;
      });
      desk.refresh();
    },
  });
  dialog.classList.add("roomy");
}

function patientRow({ timed, responds }, row, patient) {
  const at = `/patients/${row}`;
  return el(
    "fieldset.patient-row",
    el("legend.unseen", `Patient ${row + 1}`),
    field("Patient id", { name: `unit${row}`, pointer: `${at}/unit`, value: patient?.unit }),
    toxicityField(`reward${row}`, `${at}/reward`, "Not known yet", patient?.reward),
    responds &&
      responseField(`response${row}`, `${at}/response`, "Not known yet", patient?.response),
    timed && startField(`start${row}`, `${at}/started_at`),
  );
}

function patientOf(controls, row) {
  const at = `/patients/${row}`;
  const facts = {
    reward: outcomeOf(controls[`reward${row}`]),
    response: outcomeOf(controls[`response${row}`]),
    started_at: startOf(controls[`start${row}`], `${at}/started_at`),
  };
  const unit = controls[`unit${row}`];
  if (!unit.value.trim() && Object.values(facts).every((each) => each === undefined)) return null;
  if (controls[`start${row}`])
    required(controls[`start${row}`], `${at}/started_at`, "Follow-up is counted from this day.");
  return { unit: required(unit, `${at}/unit`, "Give the patient's id."), ...facts };
}
