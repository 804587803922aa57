// The fields that a trial's dialogs share, and how their values are read.

import { field, invalid } from "../common/form.js";
import { doseNames, RESPONSE, TOXICITY } from "./labels.js";

function chosen(element, value) {
  element.querySelector("select").value = value ?? "";
  return element;
}

export function doseField(label, design, value) {
  const options = doseNames(design).map((name, position) => [name, `${position + 1}. ${name}`]);
  return chosen(field(label, { name: "arm", pointer: "/arm", options }), value);
}

/** An outcome is never filled in for the clinician. `blank` is what no choice means. */
const outcomeField = (label, words) => (name, pointer, blank, value) => {
  const options = [...(blank ? [["", blank]] : []), ...Object.entries(words)];
  return chosen(field(label, { name, pointer, options }), value);
};
export const toxicityField = outcomeField("Dose-limiting toxicity", TOXICITY);
export const responseField = outcomeField("Response", RESPONSE);

export const outcomeOf = (control) => (control?.value ? Number(control.value) : undefined);

/** The day in the browser's time zone, as a date field holds it. */
export const localDay = (moment = new Date()) => new Date(moment).toLocaleDateString("en-CA");

export const startField = (name, pointer, value) =>
  field("Started on", { name, pointer, type: "date", max: localDay(), value });

/** Today stands for now, and an earlier day for its noon. */
export function startOf(control, pointer) {
  if (control?.validity.badInput) throw invalid(pointer, "This is not a whole date.");
  if (!control?.value) return undefined;
  return (control.value === localDay() ? new Date() : new Date(`${control.value}T12:00`)).toJSON();
}

export const reasonField = (pointer, hint = "It is kept on the audit trail.") =>
  field("Reason", { name: "reason", pointer, hint });

export function required(control, pointer, detail) {
  if (!control.value.trim()) throw invalid(pointer, detail);
  return control.value.trim();
}
