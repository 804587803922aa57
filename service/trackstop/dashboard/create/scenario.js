// A size can be estimated only for supposed means. This supposes them from the little it is told.

import { invalid } from "../common/form.js";
import { kindsOf } from "../kinds/registry.js";

/** What to suppose for the typical mean and the difference, when they are left empty. */
export function usualGuess({ reward, baseline }) {
  const { family, sd = 1, low = 0, high = 1 } = reward;
  const mean = baseline ?? { bernoulli: 0.1, gaussian: 0, bounded: (low + high) / 2 }[family] ?? 1;
  const effect = {
    bernoulli: Math.min(mean, 1 - mean) / 5,
    gaussian: sd / 5,
    bounded: Math.min(mean - low, high - mean) / 10,
  }[family];
  return { mean: tidy(mean), effect: tidy(effect ?? mean / 10) };
}

const tidy = (value) => Number(value.toPrecision(6));

/** The `means` and `sds` of a plan, and the supposition in words. */
export function scenarioOf(design, guesses) {
  const supposed = guesses.means ? listed(guesses.means) : derived(design);
  return {
    ...supposed,
    sds: guesses.spread === undefined ? undefined : design.arms.map(() => guesses.spread),
  };
}

function listed(text) {
  // A comma with no space after it may be a decimal mark, so it is refused and not guessed at.
  const means = text
    .split(/[,;]?\s+|;/)
    .filter(Boolean)
    .map(Number);
  if (!means.every(Number.isFinite))
    throw invalid("/means", "Write numbers with spaces between, such as 0.1 0.12.");
  return { means, words: "the arms have the means that you listed" };
}

function derived(design) {
  const { mean, effect } = usualGuess(design);
  const sign = design.goal.direction === "minimize" ? -1 : 1;
  const better = mean + sign * (design.expected_effect ?? effect);
  return kindsOf(design).goal.suppose(design, mean, better);
}
