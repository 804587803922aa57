// The patients as a table, the newest cohort first.

import { el } from "../common/dom.js";
import { moment } from "../common/format.js";
import { button, cell, named, tag } from "../common/widgets.js";
import { trialDay } from "./days.js";
import { days, patientName, RESPONSE, TOXICITY } from "./labels.js";
import { correct, enterOutcome } from "./outcomes.js";

const CHANGES = {
  reward: (value) => TOXICITY[value] ?? "Outcome awaited",
  response: (value) => RESPONSE[value] ?? "Response awaited",
  void: (value) => (value ? "Left out" : "Counted"),
  evaluable: (value) => (value ? "Evaluable" : "Not evaluable"),
  unit: (id) => id ?? "No id",
  started_at: (text) => `Started ${trialDay(text)}`,
  occurred_at: (text) => (text ? `Seen on ${trialDay(text)}` : "No date"),
};

export function patientTable(desk) {
  if (!desk.patients.length) return el("p.blank", "Nobody has been enrolled yet.");
  const window = desk.experiment.design.sampling.window_days;
  const expansions = desk.experiment.trial.stages.map((stage) => stage.cohort);
  const cohort = (each) => [
    expansions.includes(each.cohort) ? "Expansion" : each.cohort,
    (each.backfill || each.stratum) && el("small", named(each.stratum ?? "Backfill")),
  ];
  const columns = [
    ["Cohort", cohort],
    ["Dose", (each) => named(each.arm)],
    ["Toxicity", toxicity],
    desk.takesResponses && [
      "Response",
      (each) => RESPONSE[each.response] ?? (lacksResponse(desk, each) ? tag("Awaited") : "–"),
    ],
    [window ? "Follow-up" : "Started", (each) => followUp(each, window)],
  ].filter(Boolean);
  const row = (patient) =>
    el(
      "tr",
      { class: (patient.void || !patient.evaluable) && "void" },
      el(
        "th",
        { scope: "row" },
        named(patientName(patient)),
        patient.warnings.length > 0 && tag("Rules no longer allow this dose", "warn"),
        patient.corrections.map(correction),
      ),
      columns.map(([title, content]) => cell(title, null, content(patient))),
      el("td.drawn.buttons", buttons(desk, patient)),
    );
  const head = ["Patient", ...columns.map(([title]) => title), el("span.unseen", "Actions")];
  return el(
    "table.stacked.patients",
    el(
      "thead",
      el(
        "tr",
        head.map((title) => el("th", title)),
      ),
    ),
    el("tbody", desk.patients.toSorted((a, b) => b.cohort - a.cohort).map(row)),
  );
}

/** An expansion wants its own patients' responses, and not those of the escalation before it. */
function lacksResponse({ kind, experiment: { design, trial } }, { response, cohort }) {
  const inExpansion = trial.stages.some((stage) => stage.cohort === cohort);
  return response === null && Boolean(kind.responds || design.sampling.backfill || inExpansion);
}

function toxicity({ reward, overdue, evaluable, void: isVoid, occurred_at: seen }) {
  if (isVoid || !evaluable) return isVoid ? "Left out" : "Not evaluable";
  if (reward === null) return overdue ? tag("Overdue", "warn") : tag("Awaited");
  if (!reward) return TOXICITY[reward];
  return [tag(TOXICITY[reward], "warn"), seen && el("small", `On ${trialDay(seen)}`)];
}

function followUp({ follow_up_days: followed, started_at: started, reward }, window) {
  if (!window) return trialDay(started);
  const waiting = `${Math.floor(followed)} of ${days(window)}`;
  const ended = reward ? "Ended by toxicity" : "Complete";
  return [reward === null ? waiting : ended, el("small", `From ${trialDay(started)}`)];
}

function correction({ at, author, reason, changes }) {
  const changed = Object.entries(changes).map(([name, pair]) =>
    pair.map(CHANGES[name] ?? String).join(" → "),
  );
  const by = author === "anonymous" ? "" : `, by ${author}`;
  return el("small", named(changed.join("; ")), ": ", named(reason), " (", moment(at), by, ")");
}

function buttons(desk, patient) {
  const offer = (text, kind, open) =>
    button(text, () => open(desk, patient), kind, `${text}: ${patientName(patient)}`);
  const isOpen =
    (patient.reward === null || lacksResponse(desk, patient)) && !patient.void && patient.evaluable;
  return [
    isOpen && patient.assignment_id && offer("Enter outcome", "for-write", enterOutcome),
    offer("Correct", "quiet for-admin", correct),
  ];
}
