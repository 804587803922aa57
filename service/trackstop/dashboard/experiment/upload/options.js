// How a file is to be read. When the server has a question, its options come forward as fields.

import { el, patch } from "../../common/dom.js";
import { controlOf, field, labelOf } from "../../common/form.js";
import { sentence } from "../../common/format.js";
import { kindsOf, nounOf } from "../../kinds/registry.js";

// Where the server's message turns from the cause to the options that settle it.
const ADVICE =
  /(?:^|(?<=\.) )(?:Pass|(?:Correct it|Delete them|Delete the row[^.]*?), or pass) (?=[a-z])|(?<=[,:]) pass (?=[a-z]+[_=])/;

/** The server's refusal of a file that may count already, in the words of the page. */
export const aboutOverlap = (message) =>
  message
    .replace(/\bimport-([0-9a-f]{6})[0-9a-f]+/g, "upload $1")
    .replace(/(oid that) import(?: with a correction)?/, "$1 upload in the timeline")
    .replace(
      "pass repeats=separate",
      "choose “Count each by itself” under “More ways to read the file”",
    );

export function uploadOptions(design) {
  const noun = nounOf(design);
  const arm = kindsOf(design).goal.words.arm.toLowerCase();
  const headers = el("datalist", { id: "upload-headers" });
  const fields = new Map();
  const option = (label, name, more) =>
    fields.set(name, field(label, { name, pointer: `/${name}`, ...more }));
  const column = (label, name, more) => option(label, name, { list: headers.id, ...more });
  const choice = (label, name, choices, unset = "Not chosen") =>
    option(label, name, { options: [["", unset], ...choices] });

  column(`Column with the ${arm}`, "arm_column");
  column("Column with the outcome", "reward_column");
  column(`Column with the number of ${noun}s`, "count_column", {
    hint: "Only if each row is a total, as for one day.",
  });
  column("Column with the sum of squares", "sum_squares_column");
  column("Column with how many had this outcome", "weight_column");
  choice("Each row is", "each_row", [
    ["unit", `One ${noun}`],
    ["sum", `A total over ${noun}s`],
  ]);
  column(`Column with the ${noun}'s id`, "unit_column", {
    hint: "With it, nobody counts twice in the file.",
  });
  choice(`Several rows of one ${noun}`, "repeats", [
    ["first", "Keep the first"],
    ["last", "Keep the last"],
    ["sum", "Add them up"],
    ["max", "Take the largest"],
    ["separate", "Count each by itself"],
  ]);
  choice("An empty outcome means", "empty", [
    ["zero", "Zero, as for no purchase"],
    ["skip", "Unknown: leave the row out"],
  ]);
  choice(
    `Rows with an unknown ${arm}`,
    "unknown_arms",
    [["skip", "Leave them out"]],
    "Refuse the file",
  );
  const names = design.arms.map(({ name }) => [name, name]);
  choice(`One ${arm} for the whole file`, "arm", names, "No: each row names its own");
  choice("Decimal mark", "decimal", [
    [".", "Point: 1.5"],
    [",", "Comma: 1,5"],
  ]);
  choice("Rows that look like totals", "total_rows", [
    ["skip", "Leave them out"],
    ["count", "Count them"],
  ]);
  option("Sheet", "sheet", { placeholder: "Detected" });
  option("Encoding", "encoding", { placeholder: "Detected" });

  const metrics = design.metrics.map(({ name }) => [name, `Only “${name}”`]);
  if (metrics.length) choice("The file holds", "metric", metrics, "Outcomes, and any metrics");

  const rest = el("div.fields", [...fields.values()]);
  const asked = el("div.fields", fields.get("metric"));
  const bringForward = (elements) =>
    asked.append(...elements.filter((each) => !asked.contains(each)));
  return {
    asked,
    others: el("details", el("summary", "More ways to read the file"), rest, headers),
    query() {
      const pairs = [...fields].map(([name, each]) => [name, controlOf(each).value.trim()]);
      return new URLSearchParams(pairs.filter(([, value]) => value));
    },
    askForIds: () => bringForward([fields.get("unit_column")]),
    /** Brings forward the fields that a refusal names. Gives it in the form's words, or null. */
    ask(message) {
      const start = message.search(ADVICE);
      const advice = start < 0 ? "" : message.slice(start);
      const wanted = [...fields].filter(([name]) =>
        new RegExp(`(?:[Pp]ass|,|and|or) ${name}\\b`).test(advice),
      );
      if (!wanted.length) return null;
      const known = message.match(/The headers.*? are (.*)\. Pass/)?.[1].match(/'[^']*'/g);
      const suggested = known?.map((each) => each.slice(1, -1));
      if (suggested)
        patch(
          headers,
          suggested.map((value) => el("option", { value })),
        );
      const elements = wanted.map(([, each]) => each);
      // A file with its own names for things is often one of daily totals, or has repeats that
      // only its ids can show.
      if (known) elements.splice(2, 0, fields.get("unit_column"), fields.get("count_column"));
      bringForward(elements);
      controlOf(elements[0]).focus();
      const cause = message.slice(0, start);
      const request =
        elements.length > 1 ? "fill in what applies" : `answer “${labelOf(elements[0])}”`;
      return `${cause} ${/[,:]$/.test(cause) ? request : sentence(request)} below.`;
    },
  };
}
