// Enrolling a patient, and entering a whole cohort.

import { request, send, unreachable } from "../common/api.js";
import { openDialog } from "../common/dialog.js";
import { el } from "../common/dom.js";
import { field, invalid, required, valueOf } from "../common/form.js";
import { quoted } from "../common/format.js";
import { button, named } from "../common/widgets.js";
import { doseField, onsetField, outcomeOf, reasonField, responseField } from "./controls.js";
import { startField, stratumField, toxicityField } from "./controls.js";
import { momentOf, onsetOf } from "./days.js";

/** Ids that differ only in case or spaces are one patient, typed twice. */
const plain = (id) => id.toLowerCase().replace(/\s/g, "");

const strataOf = ({ trial }) => Object.keys(trial.stages.at(-1)?.strata ?? {});

export function enrol(desk, { backfill } = {}) {
  const isStaged = desk.experiment.trial.stages.length > 0;
  openDialog({
    title: backfill ? "Enrol a patient as a backfill" : "Enrol a patient",
    action: "Enrol",
    mustBeSeen: true,
    content: [
      el("p", "The rules choose the dose when you enrol. Treat with the dose that is then shown."),
      field("Patient id", { name: "unit", pointer: "/unit", spellcheck: "false" }),
      stratumField("stratum", "/stratum", strataOf(desk.experiment)),
    ],
    async onSubmit({ unit, stratum }) {
      const id = required(unit, "Give the patient's id, so that they count once.");
      const earlier = desk.patients.find((patient) => plain(patient.unit ?? "") === plain(id));
      if (earlier)
        throw invalid("/unit", `“${earlier.unit}” is already in cohort ${earlier.cohort}.`);
      const body = { unit: id, backfill, stratum: stratum && required(stratum, "Choose one.") };
      const { arm, round, warnings } = await desk.post("assignments", body);
      if (warnings) return warnings.map(({ message }) => el("p.notice", message));
      return [
        el("p.headline", "Treat ", named(id), " with ", named(arm)),
        el("p", isStaged ? "They are in the expansion." : `They are in cohort ${round}.`),
      ];
    },
  });
}

/** The doses that the rules would give a new patient now. */
function calledFor({ decision, trial }) {
  if (!trial.places) return [];
  const doses = trial.stages.at(-1)?.doses.filter(({ open }) => open);
  return doses?.map(({ name }) => name) ?? [decision.next_dose];
}

/**
 * Judges the cohort by the trial as it is now, since a colleague may have changed it while the
 * dialog was open. Gives the ETag that makes the request fail if it changes again.
 */
async function checkAgainstRules(desk, { arm, patients, backfill, note }) {
  const response = await request(desk.path);
  const now = await response.json().catch(unreachable);
  const { items } = await send("GET", `${desk.path}/patients`);
  const enrolled = new Set(items.map(({ unit }) => unit));
  const newcomers = patients.filter(({ unit }) => !enrolled.has(unit));
  const allowed =
    backfill && !now.trial.stages.length
      ? [now.trial.backfill_dose].filter(Boolean)
      : calledFor(now);
  if (newcomers.length && !note && !allowed.includes(arm)) {
    const rules = allowed.length
      ? `now call for ${quoted(allowed)}`
      : `call for no ${backfill ? "backfill" : "new patient"} now`;
    throw invalid("/note", `The rules ${rules}. Say why “${arm}” was given.`);
  }
  // A proxy that compresses answers weakens their tags, though the revision in them stays exact.
  return response.headers.get("ETag")?.replace(/^W\//, "");
}

export function enterCohort(desk) {
  const { design, decision, trial } = desk.experiment;
  const isStaged = trial.stages.length > 0;
  const open =
    desk.kind.timed || isStaged ? [] : desk.patients.filter((each) => each.pending && each.unit);
  const waiting = open.filter(
    ({ cohort, arm }) => cohort === open[0].cohort && arm === open[0].arm,
  );
  const rows = el("div.patient-rows");
  const addRow = (patient) => rows.append(patientRow(desk, rows.children.length, patient));
  waiting.forEach(addRow);
  const size = (!isStaged && waiting.length + trial.places) || design.sampling.cohort_size;
  while (rows.children.length < size) addRow();

  const backfill = el("input", { type: "checkbox", name: "backfill" });
  const dialog = openDialog({
    title: "Enter a cohort",
    action: "Record cohort",
    content: [
      el("p", "Record a whole cohort at the dose that was given. Empty rows are left out."),
      doseField("Dose given", design, waiting[0]?.arm ?? decision.next_dose),
      rows,
      button("Add a patient", () => addRow(), "quiet"),
      !isStaged &&
        el("label.check", backfill, "Backfill: count them at this dose, and do not move the trial"),
      reasonField("/note", "Needed if the rules called for another dose, or for none."),
    ],
    async onSubmit(controls) {
      const patients = [...rows.children].map((_, row) => patientOf(desk, controls, row));
      const rowOf = [...patients.keys()].filter((row) => patients[row]);
      if (!rowOf.length) throw invalid("/patients/0/unit", "Enter at least one patient.");
      const body = {
        arm: required(controls.arm, "Choose the dose."),
        patients: patients.filter(Boolean),
        backfill: backfill.checked,
        note: valueOf(controls.reason),
      };
      const tag = await checkAgainstRules(desk, body);
      await desk.post("cohorts", body, { tag }).catch((problem) => {
        for (const error of problem.errors ?? [])
          error.pointer = error.pointer.replace(/\d+/, (sent) => rowOf[sent]);
        throw problem;
      });
    },
  });
  dialog.classList.add("roomy");
}

function patientRow({ experiment, takesResponses }, row, patient) {
  const at = `/patients/${row}`;
  const toxicity = toxicityField(`reward${row}`, `${at}/reward`, "Not known yet", patient?.reward);
  return el(
    "fieldset.patient-row",
    el("legend.unseen", `Patient ${row + 1}`),
    field("Patient id", { name: `unit${row}`, pointer: `${at}/unit`, value: patient?.unit }),
    !patient && startField(`start${row}`, `${at}/started_at`),
    stratumField(`stratum${row}`, `${at}/stratum`, strataOf(experiment)),
    toxicity,
    onsetField(toxicity, `onset${row}`, `${at}/occurred_at`),
    takesResponses &&
      responseField(`response${row}`, `${at}/response`, "Not known yet", patient?.response),
  );
}

function patientOf(desk, controls, row) {
  const [unit, start] = [controls[`unit${row}`], controls[`start${row}`]];
  const enrolled = desk.patients.find((each) => each.unit === valueOf(unit));
  const started = momentOf(start);
  const facts = {
    reward: outcomeOf(controls[`reward${row}`]),
    response: outcomeOf(controls[`response${row}`]),
    stratum: controls[`stratum${row}`]?.value || undefined,
    started_at: started,
    occurred_at: onsetOf(controls[`onset${row}`], started ?? enrolled?.started_at),
  };
  if (!valueOf(unit) && Object.values(facts).every((each) => each === undefined)) return null;
  if (start && !enrolled && (desk.kind.timed || facts.occurred_at))
    required(start, "Follow-up is counted from this day.");
  return { unit: required(unit, "Give the patient's id."), ...facts };
}
