// Uploads a file of outcomes, and reports what was counted and what was left out.

import { upload } from "../common/api.js";
import { KEEP_OPEN, openDialog } from "../common/dialog.js";
import { el } from "../common/dom.js";
import { field, invalid } from "../common/form.js";
import { counted } from "../common/format.js";

const CAUSES = {
  empty_reward: "with no reward",
  total_row: "of totals",
  zero_count: "with a count of zero",
  above_header: "above the header",
  repeated_header: "repeating the header",
  empty_row: "with nothing in them",
  comment: "of comments",
  not_counted: "of an export that hold no counted outcome",
  unknown_arm: "with no known arm",
  repeated_unit: "of a unit that counts once",
};

export function openUpload(path, design, refresh) {
  const progress = el("progress", { hidden: true, "aria-label": "Upload" });
  const preview = el("div", { role: "status" });
  openDialog({
    title: "Upload outcomes",
    action: "Upload",
    content: [
      el(
        "p",
        "One row per outcome, totals per arm or per day, or one column per arm. A file counts whole or not at all, and only once.",
      ),
      field("File", {
        name: "file",
        type: "file",
        pointer: "/file",
        hint: "CSV, TSV, JSON Lines or xlsx.",
      }),
      layoutFields(design),
      field("Dry run", {
        name: "dry_run",
        options: [
          ["", "No: add the outcomes"],
          ["true", "Yes: only show the totals"],
        ],
      }),
      progress,
      preview,
    ],
    async onSubmit(controls) {
      const [file] = controls.file.files;
      if (!file) throw invalid("/file", "Choose a file.");
      const options = [...controls].filter(
        (each) => each.name && each.name !== "file" && each.value,
      );
      const query = new URLSearchParams(options.map((each) => [each.name, each.value]));
      progress.hidden = false;
      preview.replaceChildren();
      try {
        const answer = await upload(`${path}/imports?${query}`, file, (share) => {
          // Once all is sent, nobody knows how long the reading will take.
          if (share < 1) progress.value = share;
          else progress.removeAttribute("value");
        });
        if (answer.dry_run) {
          // The form stays, so that the same options can then be sent for real.
          preview.replaceChildren(...report(answer).filter(Boolean));
          return KEEP_OPEN;
        }
        refresh();
        return report(answer);
      } finally {
        progress.hidden = true;
      }
    },
  });
}

function layoutFields(design) {
  const option = (label, name, more) => field(label, { name, pointer: `/${name}`, ...more });
  // The server's messages name the options, so each hint does too.
  const choice = (label, name, choices) =>
    option(label, name, { hint: name, options: [["", "Ask if in doubt"], ...choices] });
  const arms = design.arms.map(({ name }) => [name, name]);
  return [
    el(
      "div.fields",
      option("Arm column", "arm_column", { placeholder: "arm" }),
      option("Reward column", "reward_column", { placeholder: "reward" }),
    ),
    el(
      "details",
      el("summary", "More options"),
      el(
        "div.fields",
        option("Count column", "count_column", { hint: "When each reward is a sum." }),
        option("Sum of squares column", "sum_squares_column"),
        option("Weight column", "weight_column", { hint: "How many units had the reward." }),
        choice("Each row is", "each_row", [
          ["unit", "One unit"],
          ["sum", "A sum over units"],
        ]),
        option("Unit column", "unit_column", { placeholder: "unit" }),
        choice("Several rows of one unit", "repeats", [
          ["first", "Keep the first"],
          ["last", "Keep the last"],
          ["sum", "Take their sum"],
          ["max", "Take their max"],
          ["separate", "Count as separate"],
        ]),
        choice("Empty rewards", "empty", [
          ["skip", "Skip"],
          ["zero", "Count as zero"],
        ]),
        choice("Unknown arms", "unknown_arms", [["skip", "Skip"]]),
        option("Arm of every row", "arm", { options: [["", "Named in the file"], ...arms] }),
        option("Decimal mark", "decimal", {
          options: [
            ["", "Detect"],
            [".", "Point: 1.5"],
            [",", "Comma: 1,5"],
          ],
        }),
        option("Rows labelled Total", "total_rows", {
          options: [
            ["", "Detect"],
            ["skip", "Skip"],
            ["count", "Count"],
          ],
        }),
        option("Sheet", "sheet", { placeholder: "Detect" }),
        option("Encoding", "encoding", { placeholder: "Detect" }),
      ),
    ),
  ];
}

function report({ id, accepted, duplicates, left_out: leftOut, arms, dry_run: dryRun, decision }) {
  const omission = ({ cause, rows, lines }) => {
    const where = `line${rows === 1 ? "" : "s"} ${lines.join(", ")}${rows > lines.length ? ", …" : ""}`;
    return el("li", `${counted(rows, "row")} ${CAUSES[cause] ?? cause} (${where})`);
  };
  const headline =
    duplicates && !accepted
      ? "This file was uploaded before, so nothing was added."
      : `${dryRun ? "This would add" : "Added"} ${counted(accepted, "observation")}.`;
  const total = ({ name, observations, sum }) =>
    el("li", `${name}: ${counted(observations, "observation")}, sum ${sum}`);
  return [
    el("p.headline", headline),
    dryRun && el("ul", arms.map(total)),
    leftOut.length > 0 && el("div.notice", "Left out:", el("ul", leftOut.map(omission))),
    !dryRun && el("p", decision.summary),
    !dryRun && el("p.hint", "A correction can void this upload by its id, ", el("code", id), "."),
  ];
}
