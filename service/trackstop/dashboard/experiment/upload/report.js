// What a file holds, and what to beware of before it counts.

import { el } from "../../common/dom.js";
import {
  count,
  counted,
  duration,
  number,
  quoted,
  sentence,
  unitsOf,
} from "../../common/format.js";
import { named } from "../../common/widgets.js";
import { kindsOf, nounOf } from "../../kinds/registry.js";

const MOST_ROWS = 50;
const CAUSES = {
  empty_reward: "with no outcome",
  total_row: "of totals",
  zero_count: "with a count of zero",
  above_header: "above the header",
  repeated_header: "repeating the header",
  empty_row: "with nothing in them",
  comment: "of comments",
  not_counted: "of an export that hold no counted outcome",
  unknown_arm: "with an unknown name",
  repeated_unit: "of someone who counts once",
  unfinished: "of runs that failed, were pruned or have not ended",
};

const WITHOUT_IDS = {
  patients_without_unit:
    "The patients have no ids, so a longer log sent later could count them twice. Fill in “Column with the patient's id”.",
  patients_without_outcome:
    "The trial will not wait for the rows with no outcome, and may change the dose without them. If they are in follow-up, give each a dose and an id, and leave “An empty outcome means” unchosen.",
};

/** What the file adds, in words, or "". `metric` is the one that it holds in place of outcomes. */
export function additions(answer, latest, metric) {
  const { accepted, without_outcome: waiting } = answer;
  if (metric) return accepted ? `${counted(accepted, "value")} of “${metric.name}”` : "";
  const noun = nounOf(latest.design);
  const parts = [
    accepted > 0 && counted(accepted, noun),
    waiting > 0 && `${accepted ? count(waiting) : counted(waiting, noun)} with no outcome`,
  ];
  return parts.filter(Boolean).join(" and ");
}

export const isRepeat = (answer, latest) => answer.duplicates > 0 && !additions(answer, latest);

export function preview(answer, { latest, timeline }, metric) {
  const { design } = latest;
  const notice = (text) => text && el("p.notice", text);
  if (isRepeat(answer, latest))
    return el("p.headline", "This file already counts, so there is nothing to add.");
  // A trial takes the rows with no outcome as patients, unless it warns that it could not.
  const takesEmpty =
    latest.trial && !answer.warnings.some(({ code }) => code === "patients_without_outcome");
  const isOmitted = ({ cause }) => cause !== "empty_reward" || !takesEmpty;
  return [
    el("p.headline", `This would add ${additions(answer, latest, metric) || "nothing"}.`),
    answer.warnings.map(({ code, message }) => notice(WITHOUT_IDS[code] ?? message)),
    answer.arms.length > 0 && totals(answer.arms, design, metric ?? design),
    !metric && answer.metrics.map((each) => metricTotals(each, design)),
    columnsRead(answer),
    leftOut(answer.left_out.filter(isOmitted)),
    cautions(answer, latest, timeline, metric).map(notice),
  ];
}

function totals(arms, design, { reward }) {
  const shown = arms.slice(0, MOST_ROWS);
  const meanOf = ({ observations, sum }) => (observations ? sum / observations : null);
  const units = unitsOf(reward, shown.map(meanOf));
  const head = [`${sentence(nounOf(design))}s`, "Sum", units.noun];
  const row = (arm) =>
    el(
      "tr",
      el("th", { scope: "row" }, named(arm.name)),
      [count(arm.observations), number(arm.sum), units.mean(meanOf(arm))].map((text) =>
        el("td.figure", text),
      ),
    );
  return [
    el(
      "table.rules",
      el(
        "thead",
        el(
          "tr",
          el("th", kindsOf(design).goal.words.arm),
          head.map((text) => el("th.figure", text)),
        ),
      ),
      el("tbody", shown.map(row)),
    ),
    arms.length > MOST_ROWS && el("p.hint", `And ${count(arms.length - MOST_ROWS)} more.`),
  ];
}

function metricTotals({ name, arms }, design) {
  const metric = design.metrics.find((each) => each.name === name);
  return arms.length > 0 && [el("p", `Metric “${name}”`), totals(arms, design, metric)];
}

function columnsRead({ columns, unread_columns: unread }) {
  const others = unread.length ? ` Not read: ${quoted(unread)}.` : "";
  return el("p.hint", `Columns read: ${quoted(columns.map(({ name }) => name))}.${others}`);
}

function leftOut(omissions) {
  const omission = ({ cause, rows, lines }) => {
    const where = `line${rows === 1 ? "" : "s"} ${lines.join(", ")}${rows > lines.length ? ", …" : ""}`;
    return el("li", `${counted(rows, "row")} ${CAUSES[cause] ?? cause} (${where})`);
  };
  return omissions.length > 0 && el("div.notice", "Left out:", el("ul", omissions.map(omission)));
}

function cautions({ arms, metrics, warnings }, { design, decision, trial }, timeline, metric) {
  const present = new Set(arms.map(({ name }) => name));
  const absent = design.arms.map(({ name }) => name).filter((name) => !present.has(name));
  const hasUploads = timeline.items.some((each) => each.event === "import" && !each.void);
  const cure = hasUploads
    ? " If it is a newer copy of an upload, void that in the timeline first."
    : "";
  const noun = nounOf(design);
  const earlier = metric ? 0 : decision.observations + decision.pending;
  const isMatched = trial && !warnings.length;
  const unread = metrics.filter(({ column }) => column === null).map(({ name }) => name);
  const isGuardrail = (name) => design.metrics.find((each) => each.name === name).margin !== null;
  const guardrails = unread.filter(isGuardrail);
  const reported = unread.filter((name) => !isGuardrail(name));
  return [
    kindsOf(design).goal.compares &&
      absent.length > 0 &&
      `The file has nothing for ${quoted(absent)}.`,
    earlier > 0 &&
      (isMatched
        ? "Patients are matched by their ids, so what is here already does not count again."
        : `It adds to what is here: a ${noun} who is in both would count twice.${cure}`),
    design.min_seconds > 0 &&
      decision.observations + decision.pending === 0 &&
      `The minimum of ${duration(design.min_seconds)} starts now, and needs later data to end. If this test has already run, duplicate the experiment with no minimum and upload there.`,
    decision.stop &&
      "The experiment has stopped. These outcomes are marked as later, and can withdraw the decision but not replace it.",
    !metric &&
      guardrails.length > 0 &&
      `A guardrail is read only from a column with its own name: ${quoted(guardrails)}. No variant can win without it.`,
    !metric && reported.length > 0 && `The file has no column for ${quoted(reported)}.`,
  ];
}
