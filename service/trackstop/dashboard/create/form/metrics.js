// The form's guardrails and other metrics.

import { AS } from "../../common/typed.js";
import { FAMILIES } from "../../common/vocabulary.js";
import { amountOf } from "./builders.js";
import { fieldRows } from "./rows.js";

const KINDS = {
  "": "Choose…",
  bernoulli: FAMILIES.bernoulli,
  bounded: "A number within bounds",
  numeric: "Any number, such as a time",
};
const DIRECTIONS = { "": "Choose…", minimize: "Lower is better", maximize: "Higher is better" };
const SILENCE = [
  ["", "Choose…"],
  ["null", "Leave the visitor out, as for latency"],
  ["0", "Count it as 0, as for refunds"],
];

export function metricFields(fields, hasWindow) {
  function make({ text, choice, figure, check }, chosen) {
    const family = (choices) => chosen(choices, "family");
    const isBounded = (choices) => family(choices) === "bounded";
    const isGuardrail = (choices) => family(choices) !== "" && !chosen(choices, "watched");
    return [
      text("Metric's name", "/name", {
        required: "Name it as your code will report it.",
        placeholder: "refund",
      }),
      choice("Its kind", "/reward/family", KINDS, { required: "Say what kind of value it is." }),
      figure("Its lowest value", "/reward/low", { when: isBounded, required: true }),
      figure("Its highest value", "/reward/high", { when: isBounded, required: true }),
      choice("Its direction", "/direction", DIRECTIONS, { required: "Say which is better." }),
      text("Harm that rules a variant out", "/margin", {
        as: (choices) => amountOf(family(choices), AS.points),
        when: isGuardrail,
        // A change of kind empties it, which must not turn a guardrail into a mere report.
        required: "Fill this in, or choose “Only report it”.",
        hint: (choices) => family(choices) !== "bernoulli" && "In its own units, not in percent.",
      }),
      text("Its value today", "/typical", {
        as: (choices) => amountOf(family(choices)),
        when: isGuardrail,
        hint: "Only for the estimate.",
      }),
      figure("Its standard deviation", "/spread", {
        when: (choices) => isGuardrail(choices) && family(choices) !== "bernoulli",
        hint: "Only for the estimate.",
      }),
      text("If none is reported", "/default_reward", {
        options: SILENCE,
        as: AS.payload,
        when: (choices) => hasWindow(choices) && family(choices) !== "",
        // No refund is a refund of 0, but a time of 0 would be the fastest of all.
        usual: (choices) => (family(choices) === "bernoulli" ? "0" : ""),
        required: "Say what a missing value means.",
      }),
      check("Only report it", "/watched", { hint: "It then rules no variant out." }),
    ];
  }
  const another = "Add a guardrail or metric";
  return fieldRows(fields, { path: "metrics", title: "Metric", another, make });
}
