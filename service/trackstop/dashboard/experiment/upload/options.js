// How a file is to be read. When the server has a question, its options come forward as fields.

import { el, patch } from "../../common/dom.js";
import { controlOf, field, labelOf } from "../../common/form.js";
import { outsideQuotes } from "../../common/format.js";
import { kindsOf, nounOf } from "../../kinds/registry.js";

// An option as the server's sentences name it: `unit_column`, or with a value, `repeats=separate`.
const OPTION = /\b([a-z]+(?:_[a-z]+)+|[a-z]+(?==))(?:=(\w+))?/g;

export function uploadOptions({ design, trial }) {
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
  column("Column with the date", "period_column", {
    hint: "Each day is judged by itself. Write none to add all the days up.",
  });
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
  choice(`A column for each ${arm}`, "arms_in", [["header", "Yes, under its name"]], "Detected");
  choice("Quotation marks", "quotes", [
    ["enclosing", "Enclose cells"],
    ["literal", 'Are ordinary text, as in 27"'],
  ]);
  if (design.space) {
    option("Columns of the settings", "parameter_columns", {
      hint: "Only where they have other names, as in lr=learning_rate, depth=layers.",
    });
    choice("Runs that did not finish", "unfinished", [
      ["skip", "Leave them out"],
      ["count", "Count them"],
    ]);
  }
  if (trial) {
    column("Column with the start of treatment", "start_column", {
      hint: "Write none if the file has no such column.",
    });
    choice("Order of the patients", "order", [
      ["oldest_first", "The first treated is at the top"],
      ["newest_first", "The last treated is at the top"],
    ]);
  }
  option("Sheet", "sheet", { placeholder: "Detected" });
  option("Encoding", "encoding", { placeholder: "Detected" });

  const metrics = design.metrics.map(({ name }) => [name, `Only “${name}”`]);
  if (metrics.length) choice("The file holds", "metric", metrics, "Outcomes, and any metrics");

  const rest = el("div.fields", [...fields.values()]);
  const asked = el("div.fields", fields.get("metric"));
  const bringForward = (elements) =>
    asked.append(...elements.filter((each) => !asked.contains(each)));

  /** One of the server's sentences with the labels of the options that it names, which it shows. */
  function inPageWords(text) {
    const label = (found, name, value) => {
      const element = fields.get(name);
      if (!element) return found;
      bringForward([element]);
      const shown = [...(controlOf(element).options ?? [])].find((each) => each.value === value);
      return `${value ? `“${shown?.text ?? value}” under ` : ""}“${labelOf(element)}”`;
    };
    return outsideQuotes(text, (part) =>
      part
        .replace(/\bpass(?= \w+[=_])/g, "use")
        .replace(/\bPass(?= \w+[=_])/g, "Use")
        .replace(/that import( with a correction)?/g, "that upload in the timeline")
        .replace(/\bimport-(\w{6})\w*/g, "upload $1")
        .replace(OPTION, label),
    );
  }

  return {
    inPageWords,
    asked,
    others: el("details", el("summary", "More ways to read the file"), rest, headers),
    query() {
      const pairs = [...fields].map(([name, each]) => [name, controlOf(each).value.trim()]);
      return new URLSearchParams(pairs.filter(([, value]) => value));
    },
    askForIds: () => bringForward([fields.get("unit_column")]),
    /** Brings forward the fields that answer the server's question. Gives it in words, or null. */
    ask({ cause, line, column, options, headers: known }) {
      const names = options.map(({ name }) => name);
      // If the columns' names are unknown, the file may also hold daily totals or repeated ids
      // under unknown names, so those two fields are offered too.
      if (names.includes("reward_column") || names.includes("arm_column"))
        names.splice(2, 0, "unit_column", "count_column");
      const elements = [...new Set(names)].map((name) => fields.get(name)).filter(Boolean);
      if (!elements.length) return null;
      const suggested = options
        .filter(({ name }) => name.endsWith("_column"))
        .flatMap(({ values }) => values);
      const offered = [...new Set([...suggested, ...known])];
      if (offered.length)
        patch(
          headers,
          offered.map((value) => el("option", { value })),
        );
      bringForward(elements);
      controlOf(elements[0]).focus();
      const place = line ? `Line ${line}${column ? `, column “${column}”` : ""}: ` : "";
      const request =
        elements.length > 1 ? "Fill in what applies" : `Answer “${labelOf(elements[0])}”`;
      return `${place}${inPageWords(cause)} ${request} below.`;
    },
  };
}
