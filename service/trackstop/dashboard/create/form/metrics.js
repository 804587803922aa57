// The form's guardrails and other metrics.

import { AS } from "../../common/typed.js";
import { FAMILIES } from "../../common/vocabulary.js";
import { amountOf } from "./builders.js";
import { aboutEvent, aboutProperty, EVENT_LIST, PROPERTY_LIST } from "./events.js";
import { fieldRows } from "./rows.js";
import { isFed } from "./usual.js";

const KINDS = {
  "": "Choose…",
  bernoulli: FAMILIES.bernoulli,
  bounded: "A number within bounds",
  numeric: "Any number, such as a time",
  ratio: "A ratio, such as revenue per order",
};
const DIRECTIONS = { "": "Choose…", minimize: "Lower is better", maximize: "Higher is better" };
const SILENCE = [
  ["", "Choose…"],
  ["null", "Leave the visitor out, as for latency"],
  ["0", "Count it as 0, as for refunds"],
];

/** A row of the form as the request has it, without what serves only the estimate. */
export function asMetric({ typical, spread, watched, ...metric }, _, rows) {
  if (!metric.ratio) return metric;
  const isOutcome = (name) => name === "outcome" && !rows.some((row) => row.name === name);
  const ratio = metric.ratio.map((name) => (isOutcome(name) ? "reward" : name));
  return { ...metric, ratio, reward: { family: "numeric" } };
}

export function metricFields(fields, hasWindow) {
  function make({ text, choice, figure, check, days }, chosen) {
    const family = (choices) => chosen(choices, "family");
    const isBounded = (choices) => family(choices) === "bounded";
    const isRatio = (choices) => family(choices) === "ratio";
    const hasValues = (choices) => !["", "ratio"].includes(family(choices));
    const hasEvent = (choices) => isFed(choices) && hasValues(choices);
    const part = { when: isRatio, required: true, hint: "Another metric's name, or “outcome”." };
    const isGuardrail = (choices) => family(choices) !== "" && !chosen(choices, "watched");
    return [
      text("Metric's name", "/name", {
        required: "Name it as your code will report it.",
        placeholder: "refund",
      }),
      choice("Its kind", "/reward/family", KINDS, { required: "Say what kind of value it is." }),
      text("What is divided", "/ratio/0", { ...part, value: "outcome" }),
      text("What it is divided by", "/ratio/1", part),
      text("Its event", "/reward/event", {
        when: hasEvent,
        list: EVENT_LIST,
        required: "Name the event that counts.",
        placeholder: "Order Refunded",
        hint: (choices) => aboutEvent(chosen(choices, "event")),
      }),
      text("Its property", "/reward/value", {
        when: (choices) => hasEvent(choices) && family(choices) !== "bernoulli",
        list: PROPERTY_LIST,
        hint: (choices) => aboutProperty(chosen(choices, "event"), chosen(choices, "value")),
      }),
      days("Its own time to happen", "/window/seconds", {
        when: (choices) => hasWindow(choices) && hasValues(choices),
        placeholder: "As for the outcome",
      }),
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
        when: (choices) => hasWindow(choices) && hasValues(choices) && !hasEvent(choices),
        // A missing yes or no is a no. A missing number has no default, since a time of 0 would be
        // the fastest of all.
        usual: (choices) => (family(choices) === "bernoulli" ? "0" : ""),
        required: "Say what a missing value means.",
      }),
      check("Only report it", "/watched", { hint: "It then rules no variant out." }),
    ];
  }
  const another = "Add a guardrail or metric";
  return fieldRows(fields, { path: "metrics", title: "Metric", another, make });
}
