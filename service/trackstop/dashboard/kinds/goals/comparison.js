// What the goals that rank arms share. A goal starts from this, replaces what differs, and adds
// its `kind`, the form's `title` and `meaning`, and `aim(design)`, which puts it in words.

import { counted, unitsOf } from "../../common/format.js";

export const comparison = {
  /** Whether it ranks the arms, and so has a direction and a margin. */
  compares: true,
  /** Whether someone who is not enrolled gets an arm, so that it has a fallback. */
  serves: true,
  /** What shows its experiments, if not the method that their sampling rule names. */
  method: null,
  words: { arm: "Arm", arms: "Arms", leader: "Leader", fallback: "The first arm" },
  exampleArms: "A\nB\nC",

  /** Its own fields in the form, made with the builders of `create/fields.js`. */
  fields: () => [],
  /** Adds to the design that the form has read. */
  complete() {},
  /** Means to plan for, and the supposition in words, from a typical mean and a better one. */
  suppose({ goal, arms, reward }, mean, better) {
    const { plain } = unitsOf(reward);
    const winners = goal.count ?? 1;
    const first = winners === 1 ? "arm averages" : `${counted(winners, "arm")} average`;
    return {
      means: arms.map((_, position) => (position < winners ? better : mean)),
      words: `the first ${first} ${plain(better)} and the rest ${plain(mean)}`,
    };
  },

  /** Its own panels, from the design, the method and the page's abort signal. */
  panels: () => [],
  /** The arm table's last columns, made with the builders of `experiment/arm-table.js`. */
  columns: ({ intervals }) => [intervals],
  /** Given the `design`, the `decision`, the `selected` set, and whether the choice is `final`. */
  leads: (arm, { decision }) => arm.name === decision.recommendation,
  /** From the same. Each tag is its text and, if it has one, its style. */
  tags: () => [],
};

export const extreme = ({ direction }) => (direction === "minimize" ? "lowest" : "highest");
