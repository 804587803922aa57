// One winner.

import { extreme } from "./comparison.js";
import { variants } from "./variants.js";

export const best = {
  ...variants,
  kind: "best",
  title: "Find the best",
  meaning: "One winner among all the variants.",
  aim: ({ goal }) => `The variant with the ${extreme(goal)} mean`,
};
