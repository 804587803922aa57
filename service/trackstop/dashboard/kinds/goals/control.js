// The treatments that beat a control.

import { percent, signed, unitsOf } from "../../common/format.js";
import { named } from "../../common/widgets.js";
import { comparison } from "./comparison.js";

export const control = {
  ...comparison,
  kind: "control",
  title: "Beat a control",
  meaning: "Every arm that beats what you have now.",
  words: { ...comparison.words, leader: "Choice so far", fallback: "The control" },
  aim: ({ goal }) => [
    `Every arm with a ${goal.direction === "minimize" ? "lower" : "higher"} mean than `,
    named(goal.control),
  ],

  fields: ({ arm }) => [arm("Control", "/goal/control")],
  suppose({ goal, arms, reward }, mean, better) {
    const { plain } = unitsOf(reward);
    return {
      means: arms.map((name) => (name === goal.control ? mean : better)),
      words: `the control averages ${plain(mean)} and every other arm ${plain(better)}`,
    };
  },

  columns: ({ figure, estimated, drawn, units }) => [
    figure("Lift", (arm) => estimated(arm.lift, signed(percent))),
    figure("Difference", (arm) => estimated(arm.difference, units.difference)),
    drawn("Against the control", (arm) => arm.difference ?? {}, 0, units.difference),
  ],
  // A control is recommended until something beats it, which is not the same as leading.
  leads: ({ name }, { design, decision, final }) =>
    name === decision.recommendation && (final || name !== design.goal.control),
  tags: ({ name }, { design, selected }) => [
    name === design.goal.control && ["Control"],
    selected.has(name) && ["Beats control", "good"],
  ],
};
