// What the goals of an A/B test share: variants and visitors, each set against one reference.

import { percent, plainPercent, signed, unitsOf } from "../../common/format.js";
import { comparison } from "./comparison.js";

export const variants = {
  ...comparison,
  live: true,
  words: {
    arm: "Variant",
    arms: "Variants",
    unit: "visitor",
    leader: "Leader",
    fallback: "The first variant",
  },
  exampleArms: "Current page\nNew page",
  aboutArms: "One name on each line, starting with what you have now.",
  caution({ goal, baseline, reward }) {
    if (!(baseline > 0 && goal.epsilon >= baseline / 2)) return null;
    const { gap, plain } = unitsOf(reward);
    return `A difference of ${gap(goal.epsilon)} is ${plainPercent(goal.epsilon / baseline)} of today's ${plain(baseline)}. If smaller ones matter, lower the smallest difference.`;
  },
  reference: (design) => design.fallback_arm,
  columns: ({ figure, estimated, intervals, units }) => [
    figure("Lift", (arm) => estimated(arm.lift, signed(percent))),
    figure("Difference", (arm) => estimated(arm.difference, units.difference)),
    intervals,
  ],
  tags: ({ name }, { design }) => [name === design.fallback_arm && ["Baseline"]],
};
