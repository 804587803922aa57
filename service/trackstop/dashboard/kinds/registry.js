// Every goal and method that the pages know. A new one is a file, imported and listed here.
// Nothing outside this folder asks which one a design has: it reads the entry's members, which
// `goals/comparison.js` and `methods/sequential.js` describe.

import { best } from "./goals/best.js";
import { comparison } from "./goals/comparison.js";
import { control } from "./goals/control.js";
import { dose } from "./goals/dose.js";
import { move } from "./goals/move.js";
import { top } from "./goals/top.js";
import { DOSE_RULES } from "./methods/dose-rules.js";
import { sequential } from "./methods/sequential.js";
import { space } from "./methods/space.js";

/** Both are in the order in which the form offers them. */
export const GOALS = [best, control, top, dose, move];
export const METHODS = [...DOSE_RULES, sequential];

const bestPoint = {
  ...comparison,
  ...space.ofGoal,
  live: true,
  words: { ...comparison.words, arm: "Point", arms: "Points" },
};

const goalNamed = (kind) => GOALS.find((goal) => goal.kind === kind);
const methodNamed = (rule) => METHODS.find((method) => method.rule === rule) ?? sequential;

export function kindsOf(design) {
  if (design.space) return { goal: bestPoint, method: space };
  const goal = goalNamed(design.goal.kind);
  return { goal, method: goal.method ?? methodNamed(design.sampling.rule) };
}

/** What a design counts: visitors, patients or observations. */
export function nounOf(design) {
  const { goal, method } = kindsOf(design);
  return goal.words.unit ?? method.noun;
}

export const suits = (method, kind) => method.goals?.includes(kind) ?? true;

/** The same for the form's choices, where a hidden field may still name another goal's method. */
export function kindsChosen(choices) {
  const method = methodNamed(choices.method);
  return {
    goal: goalNamed(choices.goal),
    method: suits(method, choices.goal) ? method : sequential,
  };
}
