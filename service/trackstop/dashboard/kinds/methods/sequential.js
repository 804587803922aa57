// A test that samples until the evidence suffices. Its members are what every method provides.

import { el } from "../../common/dom.js";
import { count, percent, plainPercent, roughly } from "../../common/format.js";
import { SAMPLING, STOPPING } from "../../common/vocabulary.js";
import { allocationCard, target, targetName } from "../../experiment/allocation.js";
import { evidencePanel } from "../../experiment/evidence.js";
import { armName, awaited } from "../../experiment/figures.js";
import { leadEvents } from "../../experiment/leads.js";

export const sequential = {
  /** The sampling rule that selects a method. This one takes every rule that no other names. */
  rule: "adaptive",
  title: "Track-and-Stop",
  /** The kinds of goal that it serves, or null for all. */
  goals: null,
  /** Whether its design has a risk, an optional budget and a choice of rules. */
  tests: true,
  /** What it counts. */
  noun: "observation",

  /** Its own fields in two sections of the form. */
  fields: () => ({ question: [], limits: [] }),
  /** Advice on a plan of this size. */
  caution(size, { max_observations: budget }) {
    if (size === null)
      return "Arms that tie cannot be told apart. Set a difference too small to matter, or a budget.";
    // The estimate is a mean within the budget, so it nears the budget when most runs would hit it.
    return (
      size >= 0.9 * budget && "The budget will probably run out before there is a confident answer."
    );
  },

  /** The figures under the decision's sentence. */
  figures({ decision, design, arms }, goal) {
    const { risk, remaining, stop } = decision;
    const standing = arms.filter((arm) => !arm.eliminated).length;
    const unknown = decision.guarantee === "proven" ? "–" : "No proven bound";
    const limit = el("small", `limit ${plainPercent(design.delta)}`);
    return [
      [decision.confident ? "Choose" : goal.words.leader, armName(decision.recommendation)],
      ["Observations", count(decision.observations), awaited(decision)],
      !stop && [
        "Still needed",
        remaining === null ? "Too early to say" : `about ${roughly(remaining)}`,
      ],
      ["Risk (p-value)", risk === null ? unknown : [riskText(risk), limit]],
      ["Arms still in", `${count(standing)} of ${count(arms.length)}`],
    ];
  },
  /** Lays out its own panels and the goal's, with the builders of `experiment/page.js`. */
  charts: ({ add, drawn, signal, ofGoal }) => [
    el("div.columns.uneven", add(evidencePanel(signal)), drawn(allocationCard)),
    ...ofGoal,
  ],
  /** For a goal that draws the arms as a curve. With `fitted`, the line follows their estimates. */
  curve: {
    title: "Response by dose",
    explanation: "The aim is the dose whose mean is closest to the target.",
    fitted: false,
  },

  /** The arm table's first columns. */
  columns: ({ figure, size, mean, total }) => [
    figure("Observations", size),
    figure("Share", (arm) => [
      percent(arm.observations / total),
      el("small", `${targetName(arm).toLowerCase()} ${percent(target(arm))}`),
    ]),
    mean,
  ],
  aboutIntervals(level, { stopping }) {
    const promise = `The intervals hold with ${level} confidence, however often you look.`;
    if (stopping.rule === "intervals") return promise;
    return `${promise} The stopping test can settle a comparison that they leave open.`;
  },
  /** Whether the recommendation is a choice, and no longer a lead. */
  isFinal: (decision) => decision.confident,
  eliminatedTag: ({ eliminated_at: at }) => [
    at === null ? "Eliminated" : `Eliminated at ${count(at)}`,
  ],

  /** Its own events in the timeline. */
  events: ({ decision, design }, history) =>
    leadEvents([...history, decision], design.goal.control),
  /** Its own rows in the design's card. */
  designRows: ({ sampling, stopping }) => [
    ["Sampling", SAMPLING[sampling.rule] ?? sampling.rule],
    [
      "Stopping",
      STOPPING[stopping.rule] ?? stopping.rule,
      stopping.threshold && `, ${stopping.threshold} threshold`,
    ],
  ],
};

function riskText(risk) {
  if (risk >= 1) return "Still high";
  return risk < 1e-4 ? "< 0.01%" : `≤ ${percent(risk)}`;
}
