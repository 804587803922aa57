// A decision at a glance: its state, and how near it is.

import { el } from "./dom.js";

const STATES = {
  running: ["running", "Running"],
  paused: ["paused", "Paused"],
  held: ["alert", "Held"],
  tied: ["tied", "Tied"],
  withdrawn: ["unsafe", "Withdrawn"],
  confident: ["decided", "Decided"],
  converged: ["stopped", "Converged"],
  completed: ["stopped", "Completed"],
  budget: ["stopped", "Budget spent"],
  manual: ["stopped", "Stopped by hand"],
  superseded: ["stopped", "Ended"],
  no_acceptable_dose: ["unsafe", "No acceptable dose"],
  no_safe_dose: ["unsafe", "No safe dose"],
};

/** A trial has no threshold to reach: treating all its patients is how it is meant to end. */
const isFinishedTrial = ({ reason, current_selection: dose, recommendation, guarantee }) =>
  reason === "budget" && (dose !== null || (recommendation === null && guarantee === "none"));

/** An earlier phase is read under the experiment's id, a tilde and the phase's number. */
export const isEarlierPhase = (id) => id.includes("~");

/** Whether it has ended on something to serve: a confident choice, or a point that converged. */
export const hasAnswer = ({ confident, reason, point, withdrawn }) =>
  confident || (reason === "converged" && point !== null && !withdrawn);
export const isTied = ({ stop, warnings }) =>
  !stop && warnings.some(({ code }) => code === "leaders_tied");

/** The arm to show as leading. For a running trial, that is the dose that it would select now. */
export const leaderOf = ({ stop, recommendation, current_selection: dose }) =>
  stop ? recommendation : (dose ?? recommendation);

/** The key in `STATES` of an experiment or a phase. */
export function standingOf({ id, decision }) {
  if (decision.withdrawn) return "withdrawn";
  if (decision.held) return "held";
  if (decision.state === "running" && isTied(decision)) return "tied";
  // The API gives the reason "manual" for a phase that was still running when the next began.
  if (decision.reason === "manual" && isEarlierPhase(id)) return "superseded";
  return isFinishedTrial(decision) ? "completed" : (decision.reason ?? decision.state);
}

/** Each state has a word and a shape as well as a colour. */
export function stateBadge(experiment) {
  const [kind, text] = STATES[standingOf(experiment)] ?? ["stopped", "Stopped"];
  const alsoPaused = experiment.decision.state === "paused" && kind !== "paused";
  return [el(`span.badge.${kind}`, text), alsoPaused && el("span.badge.paused", "Paused")];
}

function shareDone(decision) {
  const { stop, reason, observations, remaining, statistic, threshold } = decision;
  if (isFinishedTrial(decision) || (stop && reason !== "manual" && reason !== "budget")) return 1;
  let share = threshold > 0 ? statistic / threshold : 0;
  // The server's estimate also knows the budget, the minimum size and a trial's length.
  if (!stop && remaining) share = observations / (observations + remaining);
  return Math.min(Math.max(share, 0), 0.99);
}

/** A search of a space has outcomes, but no threshold and no estimate of what is left. */
const isUnmeasured = ({ point, remaining, threshold }) =>
  point !== null && !remaining && threshold === null;

/** Gives null if the experiment is not nearing a decision, or if nothing says how near it is. */
export function progressBar(decision) {
  if (decision.withdrawn || decision.held || isTied(decision) || isUnmeasured(decision))
    return null;
  const value = Math.floor(100 * shareDone(decision));
  const kind = decision.confident ? "decided" : decision.state;
  const attributes = {
    role: "progressbar",
    "aria-label": "Progress toward a decision",
    "aria-valuenow": value,
  };
  return el(
    `div.progress.${kind}`,
    attributes,
    el("div.track", el("div.fill", { style: { width: `${value}%` } })),
    el("span", `${value}%`),
  );
}
