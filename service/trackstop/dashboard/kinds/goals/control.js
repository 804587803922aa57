// The treatments that beat a control.

import { unitsOf } from "../../common/format.js";
import { named } from "../../common/widgets.js";
import { variants } from "./variants.js";

export const control = {
  ...variants,
  kind: "control",
  title: "Beat a control",
  meaning: "Every variant that beats what you have now.",
  words: { ...variants.words, leader: "Choice so far", fallback: "The control" },
  aim: ({ goal }) => [
    `Every variant with a ${goal.direction === "minimize" ? "lower" : "higher"} mean than `,
    named(goal.control),
  ],

  reference: (design) => design.goal.control,

  fields: ({ arm }) => [arm("Control", "/goal/control")],
  suppose({ goal, arms, reward }, mean, better) {
    const { plain } = unitsOf(reward);
    return {
      means: arms.map((name) => (name === goal.control ? mean : better)),
      words: `the control averages ${plain(mean)} and every other variant ${plain(better)}`,
    };
  },

  columns({ drawn, ...builders }) {
    const { difference } = builders.units;
    const intervals = drawn("Against the control", (arm) => arm.difference ?? {}, 0, difference);
    return variants.columns({ ...builders, intervals });
  },
  // A control is recommended until something beats it, which is not the same as leading.
  leads: ({ name }, { design, decision, final }) =>
    name === decision.recommendation && (final || name !== design.goal.control),
  tags: ({ name }, { design, selected }) => [
    name === design.goal.control && ["Control"],
    selected.has(name) && ["Beats control", "good"],
  ],
};
