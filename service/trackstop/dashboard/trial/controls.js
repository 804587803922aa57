// The fields that a trial's dialogs share, and how their values are read.

import { Problem } from "../common/api.js";
import { controlOf, field } from "../common/form.js";
import { dayField } from "./days.js";
import { doseNames, RESPONSE, TOXICITY } from "./labels.js";

export const WHY = "Say why, for the audit trail.";

export const doseOptions = (design) =>
  doseNames(design).map((name, position) => [name, `${position + 1}. ${name}`]);

export const doseField = (label, design, value) =>
  field(label, { name: "arm", pointer: "/arm", options: doseOptions(design), value: value ?? "" });

/** An outcome is never filled in for the clinician. `blank` is what no choice means. */
const outcomeField = (label, words) => (name, pointer, blank, value) => {
  const options = [...(blank ? [["", blank]] : []), ...Object.entries(words)];
  return field(label, { name, pointer, options, value: value ?? "" });
};
export const toxicityField = outcomeField("Dose-limiting toxicity", TOXICITY);
export const responseField = outcomeField("Response", RESPONSE);

export const outcomeOf = (control) => (control?.value ? Number(control.value) : undefined);

export const startField = (name, pointer, value) =>
  dayField("Started on", name, pointer, { value });

/** The day of a toxicity. It is shown while `toxicity`, a field, says that there was one. */
export function onsetField(toxicity, name, pointer, more = { hint: "If empty, today." }) {
  const element = dayField("Toxicity seen on", name, pointer, more);
  const follow = () => {
    element.hidden = outcomeOf(controlOf(toxicity)) !== 1;
    if (element.hidden) controlOf(element).value = "";
  };
  toxicity.addEventListener("input", follow);
  follow();
  return element;
}

export const stratumField = (name, pointer, strata) =>
  strata.length > 0 &&
  field("Stratum", {
    name,
    pointer,
    options: [["", "Choose…"], ...strata.map((each) => [each, each])],
  });

export const reasonField = (pointer, hint = "It is kept on the audit trail.") =>
  field("Reason", { name: "reason", pointer, hint });

// The server tells a program which fields to send. These tell a clinician what to do on the page.
const REFUSALS = {
  follow_up_incomplete:
    "“No toxicity” can be recorded only once follow-up has ended. If treatment began earlier, correct the day on which it started.",
  starts_in_future: "This day has not come yet.",
  already_void: "This patient is left out. Untick that to count them again.",
  assignment_void: "This patient is left out or not evaluable. Use “Correct” on their row.",
  precondition_failed: "The trial has just changed. Check the dose, and send this again.",
};

/** Rethrows a request's Problem in a clinician's words. */
export function inClinicalWords(problem) {
  if (!(problem instanceof Problem)) throw problem;
  const reword = (text) =>
    REFUSALS[problem.code] ?? text.replace(/post a correction/g, "use “Correct” on their row");
  problem.message = reword(problem.message);
  for (const error of problem.errors) error.detail = reword(error.detail);
  throw problem;
}
