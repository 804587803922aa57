// What the goals that rank arms share. A goal starts from this, replaces what differs, and adds
// its `kind`, the form's `title` and `meaning`, and `aim(design)`, which puts it in words.

import { leaderOf } from "../../common/decision.js";
import { counted, unitsOf } from "../../common/format.js";

export const comparison = {
  /** Whether it ranks the arms, and so has a direction and a margin. */
  compares: true,
  /** Whether it is a test on live traffic, with guardrails, a minimum duration and the like. */
  live: false,
  /**
   * The method that shows its experiments. With null, it is the one that the sampling rule names.
   */
  method: null,
  words: { arm: "Arm", arms: "Arms", leader: "Leader", fallback: "The first arm" },
  exampleArms: "A\nB\nC",
  aboutArms: "One name on each line.",

  /** The name of the arm that the others' `difference` and `lift` are against, if there is one. */
  reference: () => null,

  /** Its own fields in the form, made with the builders of `create/form/builders.js`. */
  fields: () => [],
  /** Adds to the design that the form has read, whose arms are still plain names. */
  complete() {},
  /** A warning about a design that is not yet created, if it looks like a slip. */
  caution: () => null,
  /** Means to plan for, and the supposition in words, from a typical mean and a better one. */
  suppose({ goal, arms, reward }, mean, better) {
    const { plain } = unitsOf(reward);
    const winners = goal.count ?? 1;
    const noun = this.words.arm.toLowerCase();
    const last = winners === 1 ? `${noun} averages` : `${counted(winners, noun)} average`;
    return {
      means: arms.map((_, position) => (position < arms.length - winners ? mean : better)),
      words: `the last ${last} ${plain(better)} and the rest ${plain(mean)}`,
    };
  },

  /** The names of the arms that make up its answer so far. */
  answer: ({ recommendation }) => (recommendation === null ? [] : [recommendation]),

  /** Its own panels, from the design, the method and the page's abort signal. */
  panels: () => [],
  /** The arm table's last columns, made with the builders of `experiment/arm-table.js`. */
  columns: ({ intervals }) => [intervals],
  /**
   * Whether an arm is tagged as leading. The second argument has the `design`, the `decision`, the
   * `selected` set, and whether the choice is `final`.
   */
  leads: (arm, { decision }) => arm.name === leaderOf(decision),
  /**
   * An arm's other tags, from the same arguments as `leads`. Each is a text and an optional style.
   */
  tags: () => [],
};

export const extreme = ({ direction }) => (direction === "minimize" ? "lowest" : "highest");
