// The best few.

import { counted } from "../../common/format.js";
import { comparison, extreme } from "./comparison.js";

export const top = {
  ...comparison,
  kind: "top",
  title: "Pick the top few",
  meaning: "A shortlist of a given size.",
  aim: ({ goal }) => `The ${counted(goal.count, "arm")} with the ${extreme(goal)} means`,
  fields: ({ figure }) => [figure("How many to pick", "/goal/count", { value: 2 })],
  leads: (arm, { selected }) => selected.has(arm.name),
};
