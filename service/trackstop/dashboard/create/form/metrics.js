// The form's guardrails and other metrics.

import { AS } from "../../common/typed.js";
import { FAMILIES } from "../../common/vocabulary.js";
import { amountOf } from "./builders.js";
import { fieldRows } from "./rows.js";

const { bernoulli, numeric, bounded } = FAMILIES;
const DIRECTIONS = { "": "Choose…", minimize: "Lower is better", maximize: "Higher is better" };
const SILENCE = { 0: "Count it as 0, as for refunds", null: "Leave the visitor out, as for speed" };

export function metricFields(fields, hasWindow) {
  function make({ text, choice, figure }, chosen) {
    const family = (choices) => chosen(choices, "family");
    const isBounded = (choices) => family(choices) === "bounded";
    const isGuardrail = (choices) => chosen(choices, "margin").trim() !== "";
    return [
      text("Metric's name", "/name", {
        required: "Name it as your code will report it.",
        placeholder: "refund",
      }),
      choice("Its kind", "/reward/family", { bernoulli, numeric, bounded }, {}),
      figure("Its lowest value", "/reward/low", { when: isBounded, required: true }),
      figure("Its highest value", "/reward/high", { when: isBounded, required: true }),
      choice("Its direction", "/direction", DIRECTIONS, { required: "Say which is better." }),
      text("Harm that rules a variant out", "/margin", {
        as: (choices) => amountOf(family(choices), AS.points),
        hint: "Leave it empty to only report the metric.",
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
      choice("If none is reported", "/default_reward", SILENCE, {
        as: AS.payload,
        when: hasWindow,
      }),
    ];
  }
  const another = "Add a guardrail or metric";
  return fieldRows(fields, { path: "metrics", title: "Metric", another, make });
}
