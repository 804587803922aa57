// The server's timeline events, in words.

import { counted, duration, plainPercent, quoted } from "../common/format.js";
import { inWords as code } from "../common/vocabulary.js";
import { trialDay } from "../trial/days.js";

const only = (these, others) => these.filter((each) => !(others ?? []).includes(each));
const sentences = (...parts) => parts.filter(Boolean).join(". ");
const isUpload = ({ record, previous }) => previous === null && record?.startsWith("import-");
const patient = (unit) => (unit ? `“${unit}”` : "a patient");
const upload = (id) => `upload ${id.slice(7, 13)}`;

const shares = (split) => {
  const whole = Object.values(split).reduce((sum, share) => sum + share, 0);
  return Object.entries(split).map(([arm, share]) => `“${arm}” ${plainPercent(share / whole)}`);
};

/** What each field of the design says, once an answer has set it. */
export const ANSWERS = {
  split: (split) => `the intended split is ${shares(split).join(", ")}`,
  missing: () => "those with no outcome can be left out",
  totals: () => "no two totals, files or outcomes count the same units",
  window: ({ seconds }) => `the time to convert is ${duration(seconds)}`,
  links: () => "no variant changes how often people log in",
  covariate: ({ before_assignment: fixed }) =>
    `the covariate was ${fixed ? "" : "not known to be "}fixed beforehand`,
};

// `resent` is an answer too, but the design does not keep it, since it is only about the past.
const SAID = { ...ANSWERS, resent: () => "every refused outcome was sent again, or was none" };

const totals = ({ observations, sum }, noun) =>
  `${counted(observations, noun)} with a sum of ${sum.toLocaleString("en-US", { maximumSignificantDigits: 12 })}`;
const replaced = ({ value, previous }, noun) =>
  `${totals(value, noun)}${previous ? `, in place of ${totals(previous, noun)}` : ""}`;

function answerText({ value, previous }) {
  const said = (name, given) =>
    SAID[name]?.(given) ?? `${code(name)} is ${JSON.stringify(given)}`;
  const each = ([name, given]) =>
    given === null
      ? `Took back the answer that ${said(name, previous[name])}`
      : `Answered that ${said(name, given)}`;
  return sentences(...Object.entries(value).map(each));
}

const WORDS = {
  answer: answerText,
  pause: () => "Paused",
  resume: () => "Resumed",
  archive: () => "Archived",
  phase: ({ value: { number, added, retired, design, redraw } }) =>
    sentences(
      `Started phase ${number}`,
      added.length && `Added ${quoted(added)}`,
      retired.length && `Retired ${quoted(retired)}`,
      Object.keys(design).length && `Changed ${quoted(Object.keys(design).map(code))}`,
      redraw && "Everyone is drawn again",
    ),
  hold: () => "Held",
  release: () => "The hold ended",
  reopen: () => "Reopened",
  amend: () => "Amended",
  erasure: () => "Erased a person's id",
  note: () => "Note",
  // Starting a phase stops the one before it, and only the summary tells that from another stop.
  stop: ({ author, summary }) =>
    author && !/^Phase \d+ ended/.test(summary) ? "Stopped by hand" : "Ended",
  clone: ({ value }) => `Duplicated from “${value}”`,
  rename: ({ value, previous }) => `Renamed from “${previous ?? ""}” to “${value ?? ""}”`,
  serve({ value, previous }) {
    if (value === null) return `No longer serving “${previous}” to everyone`;
    return `Serving “${value}” to everyone, in place of ${previous === null ? "the experiment's choice" : `“${previous}”`}`;
  },
  coverage: ({ value, previous }) =>
    `Share in the test changed from ${plainPercent(previous)} to ${plainPercent(value)}`,
  disabled: ({ value, previous }) => changes(value, previous, "Switched off", "Switched on"),
  accept: ({ value, previous }) =>
    value
      ? changes(value.map(code), previous.map(code), "Accepted the warning", "Heeded the warning")
      : "Changed the accepted warnings",
  overrides({ value, previous }) {
    const pairs = (units) => Object.entries(units).map((pair) => pair.join(" = "));
    return changes(pairs(value), pairs(previous), "Added the tester", "Removed the tester");
  },
  cohort: ({ value }) => `Entered cohort ${value}`,
  backfill: ({ value }) => `Entered cohort ${value} as backfill`,
  join: ({ value }) => `Added to cohort ${value}`,
  evaluable: ({ record, value }) => `Marked ${patient(record)} as ${value ? "" : "not "}evaluable`,
  unit: ({ record }) => `Corrected the id of ${patient(record)}`,
  close: ({ value }) => `Closed cohort ${value}`,
  start: ({ record, value }) => `Corrected the start of ${patient(record)} to ${trialDay(value)}`,
  onset: ({ record, value }) => `Dated the toxicity of ${patient(record)} to ${trialDay(value)}`,
  response: ({ record, value }) => `Corrected ${patient(record)} to ${value ? "a" : "no"} response`,
  import: ({ record, value }, noun) =>
    value.observations
      ? `Added ${counted(value.observations, noun)} in ${upload(record)}`
      : `Added ${upload(record)}, with ${noun === "patient" ? "no new outcome" : "a metric alone"}`,
  summary: (event, noun) => `Totals for “${event.record}”: ${replaced(event, noun)}`,
  sync: (event, noun) => `Synced from the warehouse: ${replaced(event, noun)}`,
  correction(event, noun) {
    const { record, value, previous } = event;
    if (isUpload(event)) return `Voided ${upload(record)}`;
    if (noun === "patient") return patientCorrected(event);
    const whose = record ? `the outcome of “${record}”` : "an outcome";
    if (event.void) return `Voided ${whose}, which was ${outcomeText(previous)}`;
    return `Corrected ${whose} from ${outcomeText(previous)} to ${outcomeText(value)}`;
  },
};

/** An event that this page does not know still shows its name and its values. */
export function eventText(event, noun) {
  if (Object.hasOwn(WORDS, event.event)) return WORDS[event.event](event, noun);
  const [from, to] = [event.previous, event.value].map((value) => JSON.stringify(value));
  return `Changed ${code(event.event)}${event.value === null ? "" : ` from ${from} to ${to}`}`;
}

function changes(now, before, added, removed) {
  const [more, fewer] = [only(now, before), only(before, now)];
  return sentences(
    more.length && `${added} ${quoted(more)}`,
    fewer.length && `${removed} ${quoted(fewer)}`,
  );
}

/** A change of anything but the dose or the toxicity has an event of its own. */
function patientCorrected({ record, value, previous }) {
  const text = ({ reward, arm }) =>
    `${["no toxicity", "toxicity"][reward] ?? "awaited"} at “${arm}”`;
  if (!value) return `Left ${patient(record)} out of the count`;
  if (!previous || text(previous) === text(value))
    return `Corrected the record of ${patient(record)}`;
  return `Corrected ${patient(record)} from ${text(previous)} to ${text(value)}`;
}

function outcomeText(record) {
  if (!record) return "nothing";
  const metrics = Object.entries(record.metrics).map((pair) => pair.join(" "));
  return `${record.reward ?? "none"} on “${record.arm}”${metrics.length ? ` (${metrics.join(", ")})` : ""}`;
}
