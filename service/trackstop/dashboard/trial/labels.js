// The words for doses, patients and outcomes.

import { counted } from "../common/format.js";

// A chart's axis has room for labels of this many characters.
const LONGEST_LABEL = 12;

export const doseNames = (design) => design.arms.map(({ name }) => name);

/** A chart never cuts a dose's name short: it shows levels, and a key gives the names whole. */
export const usesLevels = (names) => names.some((name) => name.length > LONGEST_LABEL);

export const axisLabels = (names) =>
  usesLevels(names) ? names.map((_, position) => `Level ${position + 1}`) : names;

export const toxicities = (count) => `${count} ${count === 1 ? "toxicity" : "toxicities"}`;

export const patientName = ({ unit, assignment_id: assignment, observation_id: observation }) =>
  unit ?? assignment ?? observation;

export const TOXICITY = { 0: "No toxicity", 1: "Toxicity" };
export const RESPONSE = { 0: "No response", 1: "Response" };

export const days = (value) => counted(Math.floor(value), "day");
