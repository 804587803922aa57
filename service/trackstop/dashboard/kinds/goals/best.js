// One winner.

import { extreme } from "./comparison.js";
import { variants } from "./variants.js";

export const best = {
  ...variants,
  kind: "best",
  title: "Find the best",
  meaning: "One winner among all the variants.",
  /** Whether it can share its traffic so as to earn, in place of deciding soonest. */
  canEarn: true,
  aim: ({ goal }) => `The variant with the ${extreme(goal)} mean`,
};
