// The words for the choices that a design offers.

import { outsideQuotes } from "./format.js";

export const FAMILIES = {
  bernoulli: "Yes or no, as for a rate",
  bounded: "A number with a cap, such as revenue",
  numeric: "Any number, with no cap",
  gaussian: "A bell-shaped measurement (Gaussian)",
  poisson: "A count of events (Poisson)",
  exponential: "A waiting time (exponential)",
};

export const SAMPLING = {
  tracking: "Track the optimal split",
  top_two: "Top two",
  greedy: "Greedy",
  lucb: "LUCB",
  racing: "Racing",
  uniform: "Equal split",
  thompson: "Thompson sampling, to earn while it learns",
};

export const STOPPING = {
  chernoff: "Chernoff's test",
  betting: "Betting (safe under drift)",
  group_sequential: "Group sequential (needs a budget)",
  intervals: "Separate intervals",
};

export const THRESHOLDS = {
  mixture: "Mixture",
  informational: "Informational",
  heuristic: "Heuristic (unproven)",
};

export const GUARANTEES = {
  proven: "Proven",
  asymptotic: "Approximate, for large samples",
  model: "Under the model",
  heuristic: "Heuristic, not proven",
  none: "None",
};

export const ON_STOP = {
  if_confident: "The winner, only if it is certain enough",
  recommendation: "The leader, certain or not",
  fallback: "The same as before the test",
};

export const AGGREGATES = {
  once: "Only one counts",
  sum: "Add them up",
  max: "Take the largest",
};

/**
 * The warnings that can hold a stop, and so are worth accepting. `units_change_arms` is left out:
 * when it holds a stop it brings its own answer that accepts it, and otherwise it is only a remark.
 */
export const HOLDING = [
  "missing_outcomes",
  "running_totals",
  "rounded_means",
  "outcomes_refused",
  "mostly_clipped",
  "reward_never_posted",
  "covariate_timing",
  "later_logins",
  "uneven_exclusions",
  "sample_ratio_mismatch",
  "unequal_response",
  "effect_changed",
  "skewed_rewards",
  "excess_variance",
  "only_conversions",
  "wild_reward",
  "rewards_alike",
  "norm_exceeded",
  "repeated_rewards",
];

/** A warning's code, or another name in the API, as words. */
export const inWords = (code) => code.replaceAll("_", " ");

/** One of the server's sentences in a goal's own `words`. Quoted names stay as they are. */
export function plainly(text, { arm = "arm", unit = "observation" } = {}) {
  const noun = arm.toLowerCase();
  const rewrite = (part) =>
    part
      .replace("min_seconds", "the minimum duration")
      .replace("GET /v1/events", "the Set-up tab")
      .replace("with redraw", "that draws returning visitors again")
      .replace(/\bepsilon\b/, "a smallest difference that matters")
      .replace(/\bmax_observations\b/, "a budget")
      .replace(/(?<=\d )observation/g, unit)
      .replace(/\bArms\b/g, noun === "variant" ? "Variants" : "Arms")
      .replace(/\b(?:([Aa])n )?arm(?=s?\b)/g, (found, article) =>
        noun === "variant" ? `${article ? `${article} ` : ""}${noun}` : found,
      );
  return outsideQuotes(text, rewrite);
}
