// The fields that few designs need.

import { el } from "../../common/dom.js";
import { SAMPLING, STOPPING, THRESHOLDS } from "../../common/vocabulary.js";
import {
  earns,
  goalOf,
  hasCovariate,
  hasList,
  hasRules,
  hasVariants,
  hasWindow,
  isPosted,
  takesCovariate,
  takesHistory,
} from "./applies.js";

// Thompson sampling is chosen by its aim, under “When to stop”.
const { thompson: _, ...DECIDING } = SAMPLING;
const RULES = { "": "Whichever suits the design", ...STOPPING };

export function advanced(fields, ofMethods) {
  const { text, choice, figure, percent, count, days, arm, check } = fields.builders();
  const rounds = { auto: "Automatic", manual: "Opened by the caller" };
  return el(
    "details",
    el("summary", "Advanced"),
    el(
      "div.fields",
      arm("Served outside the test", "/fallback_arm", {
        when: hasVariants,
        unset: (choices) => goalOf(choices).words.fallback,
      }),
      choice("Stopping rule", "/stopping/rule", RULES, { name: "stopping", when: hasRules }),
      choice("Sampling rule", "/sampling/rule", DECIDING, {
        name: "sampling",
        when: (choices) => hasRules(choices) && !earns(choices),
        usual: ({ stopping }) => (stopping === "group_sequential" ? "uniform" : "tracking"),
      }),
      choice("Threshold", "/stopping/threshold", THRESHOLDS, {
        when: (choices) =>
          hasRules(choices) && ["chernoff", "intervals"].includes(choices.stopping),
      }),
      choice("Rounds", "/rounds", rounds, { when: hasRules }),
      count("Minimum size", "/min_observations", { placeholder: 0 }),
      count("Seed", "/seed", { placeholder: "Random" }),
      days("Extra time to report", "/window/grace_seconds", {
        when: hasWindow,
        placeholder: "A tenth as long",
      }),
      figure("Outcome when none comes", "/window/default_reward", {
        when: isPosted,
        placeholder: 0,
      }),
      check("Ignore what visitors did before the test", "/without_history", {
        when: takesHistory,
        hint: "Otherwise their last four weeks of events are used to shorten it.",
      }),
      figure("Covariate's highest value", "/covariate/high", {
        name: "covariate-high",
        when: takesCovariate,
        placeholder: "No covariate",
        hint: "A number known beforehand, such as last month's spend, can shorten the test.",
      }),
      figure("Covariate's lowest value", "/covariate/low", {
        name: "covariate-low",
        when: hasCovariate,
        value: 0,
        required: true,
      }),
      percent("Variance that it explains", "/r_squared", {
        when: hasCovariate,
        large: true,
        placeholder: 0,
        hint: "Only for the estimate.",
      }),
      text("Suppose these means", "/means", {
        when: hasList,
        hint: ({ family }) =>
          `Only for the estimate. In order${family === "bernoulli" ? " and in percent" : ""}, with spaces between.`,
      }),
      ...ofMethods,
    ),
  );
}
