// A plan needs each arm's true mean. This makes up likely means from what the form was told.

import { invalid } from "../common/form.js";
import { number } from "../common/format.js";
import { tidy, Unreadable } from "../common/typed.js";
import { kindsOf } from "../kinds/registry.js";
import { amountOf } from "./form/builders.js";
import { Incomplete } from "./reading.js";

const lacking = (pointer) => new Incomplete([{ pointer, detail: "The estimate needs this." }]);

/** What to suppose for the typical mean and the difference, when they are left empty. */
function usualGuess({ reward, baseline, goal }) {
  const { family, sd = 1, low = 0, high = 1 } = reward;
  const mean = baseline ?? { bernoulli: 0.1, gaussian: 0, bounded: (low + high) / 2 }[family] ?? 1;
  const effect = {
    bernoulli: Math.min(mean, 1 - mean) / 10,
    gaussian: sd / 5,
    bounded: Math.min(mean - low, high - mean) / 10,
  }[family];
  return { mean, effect: 2 * goal.epsilon || (effect ?? Math.abs(mean) / 10) };
}

/** The rest of a plan's request, and the supposition in `words`. */
export function scenarioOf(design, guesses, { asksBuyers }) {
  const { goal } = kindsOf(design);
  if (goal.live && !guesses.means && design.baseline === undefined) throw lacking("/baseline");
  const { means, words } = guesses.means ? listed(guesses.means, design) : derived(design);
  const spread = spreadOf(design, guesses, asksBuyers, means[0]);
  const metrics = (design.metrics ?? []).flatMap(({ name, margin, reward }, position) => {
    if (margin === undefined) return [];
    const { typical, spread: sd } = guesses.metrics[position];
    if (typical === undefined) throw lacking(`/metrics/${position}/typical`);
    if (sd === undefined && reward.family === "numeric")
      throw lacking(`/metrics/${position}/spread`);
    return [[name, { means: means.map(() => typical), sds: sd && means.map(() => sd) }]];
  });
  const more = [
    spread && `, with a standard deviation of ${number(tidy(spread, 2))}`,
    metrics.length > 0 && ", and no guardrail is harmed",
  ];
  return {
    means,
    sds: spread && means.map(() => spread),
    metrics: Object.fromEntries(metrics),
    r_squared: guesses.explained,
    words: words + more.filter(Boolean).join(""),
  };
}

function spreadOf({ reward }, { spread, buyers }, asksBuyers, mean) {
  if (asksBuyers) {
    if (buyers === undefined) throw lacking("/buyers");
    if (!(buyers > 0 && buyers <= 1)) throw invalid("/buyers", "It must be above 0%, up to 100%.");
    // Orders are taken to vary by as much as their own average, which is usual for a shop.
    return Math.abs(mean) * Math.sqrt(2 / buyers - 1);
  }
  const isUnknown = reward.family === "numeric" || (reward.family === "gaussian" && !reward.sd);
  if (isUnknown && spread === undefined) throw lacking("/sds");
  return spread;
}

function listed(text, { reward }) {
  // A comma with no space after it may be a decimal mark, so it is refused and not guessed at.
  const parts = text.split(/[,;]?\s+|;/).filter(Boolean);
  try {
    const means = parts.map(amountOf(reward.family).read);
    return { means, words: "the means are those that you listed" };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    throw invalid("/means", "Write numbers with spaces between, such as 10 12.5.");
  }
}

function derived(design) {
  const { mean, effect } = usualGuess(design);
  const sign = design.goal.direction === "minimize" ? -1 : 1;
  const better = tidy(mean + sign * (design.expected_effect ?? effect));
  const names = { ...design, arms: design.arms.map(({ name }) => name) };
  return kindsOf(design).goal.suppose(names, mean, better);
}
