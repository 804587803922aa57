// One winner.

import { comparison, extreme } from "./comparison.js";

export const best = {
  ...comparison,
  kind: "best",
  title: "Find the best",
  meaning: "One winner among all the arms.",
  aim: ({ goal }) => `The arm with the ${extreme(goal)} mean`,
};
