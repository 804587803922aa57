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
};

export const isRepeat = ({ accepted, duplicates }) => duplicates > 0 && accepted === 0;

export function preview(answer, { latest, timeline }) {
  const { design } = latest;
  if (isRepeat(answer))
    return el("p.headline", "This file already counts, so there is nothing to add.");
  return [
    el("p.headline", `This would add ${counted(answer.accepted, nounOf(design))}.`),
    totals(answer.arms, design),
    leftOut(answer.left_out),
    cautions(answer, latest, timeline).map((text) => text && el("p.notice", text)),
  ];
}

function totals(arms, design) {
  const shown = arms.slice(0, MOST_ROWS);
  const meanOf = ({ observations, sum }) => (observations ? sum / observations : null);
  const units = unitsOf(design.reward, shown.map(meanOf));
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

function leftOut(omissions) {
  const omission = ({ cause, rows, lines }) => {
    const where = `line${rows === 1 ? "" : "s"} ${lines.join(", ")}${rows > lines.length ? ", …" : ""}`;
    return el("li", `${counted(rows, "row")} ${CAUSES[cause] ?? cause} (${where})`);
  };
  return omissions.length > 0 && el("div.notice", "Left out:", el("ul", omissions.map(omission)));
}

function cautions({ arms }, { design, decision }, timeline) {
  const present = new Set(arms.map(({ name }) => name));
  const absent = design.arms.map(({ name }) => name).filter((name) => !present.has(name));
  const hasUploads = timeline.items.some((each) => each.event === "import" && !each.void);
  const cure = hasUploads
    ? " If it is a newer copy of an upload, void that in the timeline first."
    : "";
  const noun = nounOf(design);
  return [
    kindsOf(design).goal.compares &&
      absent.length > 0 &&
      `The file has nothing for ${quoted(absent)}.`,
    decision.observations + decision.pending > 0 &&
      `It adds to what is here: a ${noun} who is in both would count twice.${cure}`,
    design.min_seconds > 0 &&
      decision.observations + decision.pending === 0 &&
      `The minimum of ${duration(design.min_seconds)} starts now. If this test has already run, duplicate the experiment with no minimum and upload there.`,
    decision.stop &&
      "The experiment has stopped. These outcomes are marked as later, and can withdraw the decision but not replace it.",
    design.metrics.some(({ margin }) => margin !== null) &&
      "A file holds no guardrail values, and no variant can win without them.",
  ];
}
