// The best few.

import { counted } from "../../common/format.js";
import { extreme } from "./comparison.js";
import { variants } from "./variants.js";

export const top = {
  ...variants,
  kind: "top",
  title: "Pick the top few",
  meaning: "A shortlist of a given size.",
  aim: ({ goal }) => `The ${counted(goal.count, "variant")} with the ${extreme(goal)} means`,
  fields: ({ count }) => [count("How many to pick", "/goal/count", { value: 2 })],
  words: { ...variants.words, leader: "Leaders" },
  answer: ({ selected }) => selected,
  leads: (arm, { selected }) => selected.has(arm.name),
};
