// The dose closest to a target.

import { invalid } from "../../common/form.js";
import { unitsOf } from "../../common/format.js";
import { curvePanel } from "../../experiment/curve.js";
import { comparison } from "./comparison.js";

export const dose = {
  ...comparison,
  kind: "dose",
  title: "Find a dose",
  meaning: "The dose closest to a target rate.",
  compares: false,
  words: {
    ...comparison.words,
    arm: "Dose",
    arms: "Doses",
    order: ", from the lowest to the highest",
  },
  exampleArms: "10 mg\n20 mg\n40 mg\n80 mg\n160 mg",
  aboutArms: "One on each line, from the lowest to the highest.",
  aim: ({ goal, reward }) => `The dose closest to ${unitsOf(reward).plain(goal.target)}`,

  fields: ({ amount }) => [
    amount("Target", "/goal/target", {
      large: true,
      required: true,
      hint: "The rate of toxicity, or the response, that the right dose has.",
    }),
  ],
  complete({ arms }) {
    const fault = heading(arms) ?? outOfOrder(arms);
    if (fault) throw invalid("/arms", fault);
  },
  suppose: rising,

  panels: (design, method, signal) => [curvePanel(design, method, signal)],
};

/** A column that is pasted from a table brings its heading, which alone has no number. */
function heading([first, ...rest]) {
  const hasNumber = (name) => /\d/.test(name.replace(/m\^?2/g, ""));
  if (hasNumber(first) || !rest.every(hasNumber)) return null;
  return `“${first}” looks like a heading. Remove it or, if it is a dose, add its amount, as in “${first} 0 mg”.`;
}

/** The rules take the list's order for the order of strength. The server also converts units. */
function outOfOrder(arms) {
  const parts = arms.map((name) => name.match(/^(\D*[^\d-]|)(\d+(?:\.\d+)?)(\D*)$/));
  const rank = (name = "") =>
    [/^low/i, /^(mid|med)/i, /^high/i].findIndex((word) => word.test(name));
  const falls = (now, position) => {
    const [before, level] = [parts[position - 1], rank(arms[position])];
    const isAlike = now && before && now[1] === before[1] && now[3] === before[3];
    return isAlike
      ? Number(now[2]) < Number(before[2])
      : level >= 0 && level < rank(arms[position - 1]);
  };
  const position = parts.findIndex(falls);
  if (position < 0) return null;
  return `“${arms[position]}” is listed after “${arms[position - 1]}”, so it would be taken for the higher dose. List them from the lowest to the highest.`;
}

/** A curve that meets the target at the middle dose, and stays within the family's range. */
function rising({ arms, goal: { target = 0 }, reward }) {
  const { family, sd = 1, low = 0, high = 1 } = reward;
  const middle = (arms.length - 1) >> 1;
  const slope = Math.min(0.75, 6 / arms.length);
  const means = arms.map((_, position) => {
    const step = slope * (position - middle);
    if (family === "gaussian") return target + sd * step;
    if (family === "poisson" || family === "exponential") return target * Math.exp(step / 2);
    const odds = ((target - low) / (high - target)) * Math.exp(step);
    const mean = low + ((high - low) * odds) / (1 + odds);
    return Number.isFinite(mean) ? mean : target;
  });
  const { plain } = unitsOf(reward);
  const [first, last] = [means[0], means.at(-1)].map((mean) => plain(Number(mean.toPrecision(2))));
  return {
    means,
    words: `the doses rise from ${first} to ${last}, and “${arms[middle]}” is on target`,
  };
}
