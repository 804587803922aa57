// The decisions about a whole trial. Each goes on the record with its reason.

import { send } from "../common/api.js";
import { randomText } from "../common/creation.js";
import { openDialog } from "../common/dialog.js";
import { el } from "../common/dom.js";
import { field, invalid, required, valueOf } from "../common/form.js";
import { plainPercent } from "../common/format.js";
import { namePicker } from "../common/picker.js";
import { AS } from "../common/typed.js";
import { doseOptions, reasonField, WHY } from "./controls.js";

// The option for a place below every dose. No dose can be named with a space alone.
const LOWEST = " ";

function withReason(desk, { title, action, text, fields, danger, request }) {
  const token = randomText(16);
  const post = (route, body) => desk.post(route, body, { token });
  openDialog({
    title,
    action,
    danger,
    content: [el("p", text), fields, reasonField("/reason")],
    async onSubmit(controls) {
      await request(required(controls.reason, WHY), controls, post);
    },
  });
}

/** The doses that have not been eliminated or closed, as options. */
function openDoses({ experiment: { design, arms } }) {
  return doseOptions(design).filter((_, position) => !arms[position].eliminated);
}

const choice = (label, name, pointer, options, hint) =>
  field(label, { name, pointer, hint, options: [["", "Choose…"], ...options] });

export const closeCohort = (desk) =>
  withReason(desk, {
    title: `Close cohort ${desk.experiment.trial.open_cohort}?`,
    action: "Close cohort",
    text: "It takes nobody else, and the next dose is decided on the patients it has.",
    request: (note, _, post) => post("cohorts/close", { note }),
  });

export const amendBudget = (desk) =>
  withReason(desk, {
    title: "Amend the number of patients",
    action: "Amend",
    text: "A trial that ended because it was full goes on if the number is raised.",
    fields: field("Patients in all", {
      name: "budget",
      pointer: "/max_observations",
      as: AS.count,
      value: desk.experiment.trial.budget,
    }),
    request: (note, { budget }) =>
      send("PATCH", desk.path, { max_observations: required(budget), note }).finally(desk.refresh),
  });

export function addDose(desk) {
  const above = doseOptions(desk.experiment.design).map(([name]) => [name, `Just above ${name}`]);
  withReason(desk, {
    title: "Add a dose",
    action: "Add the dose",
    text: "Earlier decisions are still judged by the doses that there were then.",
    fields: [
      field("New dose", {
        name: "dose",
        pointer: "/add_dose/name",
        hint: "With its unit, as in 30 mg.",
      }),
      choice("Its place", "after", "/add_dose/after", [[LOWEST, "Below all the others"], ...above]),
    ],
    request(reason, { dose, after }, post) {
      if (!after.value) throw invalid("/add_dose/after", "Say where it goes.");
      const added = { name: required(dose), after: after.value === LOWEST ? null : after.value };
      return post("amendments", { add_dose: added, reason }).catch((problem) => {
        for (const error of problem.errors ?? [])
          if (error.pointer === "/add_dose") error.pointer += "/after";
        throw problem;
      });
    },
  });
}

export const closeDose = (desk) =>
  withReason(desk, {
    title: "Close a dose",
    action: "Close the dose",
    danger: true,
    text: "Nobody else gets it, and it is never selected. Unless the trial already stands above it, every higher dose closes too. This cannot be undone.",
    fields: choice("Dose to close", "dose", "/close_dose", openDoses(desk)),
    request: (reason, { dose }, post) =>
      post("amendments", { close_dose: required(dose, "Choose one."), reason }),
  });

export function chooseDose(desk) {
  const { stop, current_selection: own } = desk.experiment.decision;
  const hint = `The design selects ${own === null ? "no dose" : `“${own}”`}. Both go on the record.`;
  withReason(desk, {
    title: "Record the committee's dose",
    action: stop ? "Record the dose" : "End on this dose",
    text: stop
      ? "It becomes the trial's recommendation."
      : "This ends the trial, and makes the dose its recommendation.",
    fields: choice("The committee's dose", "dose", "/selected", openDoses(desk), hint),
    request: (note, { dose }, post) =>
      post("stop", { selected: required(dose, "Choose one."), note }),
  });
}

export function startExpansion(desk) {
  const { decision, design } = desk.experiment;
  const names = openDoses(desk).map(([name]) => name);
  const doses = namePicker("Doses", names, [decision.recommendation].filter(Boolean));
  const rule = (label, name, more) =>
    field(label, { name, pointer: `/toxicity_stop/${name}`, ...more });
  withReason(desk, {
    title: "Start an expansion",
    action: "Start it",
    text: "It treats more patients at one dose, or randomises them among several in permuted blocks.",
    fields: [
      doses.element,
      el(
        "div.fields",
        field("Patients in the expansion", {
          name: "patients",
          pointer: "/patients",
          as: AS.count,
        }),
        field("Strata", {
          name: "strata",
          pointer: "/strata",
          placeholder: "None",
          hint: "Groups to randomise apart, with commas between.",
        }),
        rule("Toxicity rate that closes a dose", "limit", {
          as: AS.largePercent,
          placeholder: plainPercent(design.goal.target).slice(0, -1),
        }),
        rule("Certainty needed to close it", "confidence", {
          as: AS.largePercent,
          placeholder: 95,
        }),
      ),
    ],
    request(reason, { patients, strata, limit, confidence }, post) {
      if (!doses.chosen().length) throw invalid("", "Tick at least one dose.");
      return post("stages", {
        arms: doses.chosen(),
        patients: required(patients),
        strata: AS.names.read(strata.value),
        toxicity_stop: { limit: valueOf(limit), confidence: valueOf(confidence) },
        reason,
      });
    },
  });
}

export const reopen = (desk) =>
  withReason(desk, {
    title: "Reopen the trial?",
    action: "Reopen",
    text: "The rules decide again on the records as they stand. It goes on, or ends with the dose that they now select.",
    request: (note, _, post) => post("reopen", { note }),
  });
