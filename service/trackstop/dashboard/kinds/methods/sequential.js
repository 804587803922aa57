// A test that samples until the evidence suffices. Its members are what every method provides.

import { isTied } from "../../common/decision.js";
import { el } from "../../common/dom.js";
import { count, day, percent, plainPercent, roughly, sentence } from "../../common/format.js";
import { SAMPLING, STOPPING } from "../../common/vocabulary.js";
import { allocationCard, target, targetName } from "../../experiment/allocation.js";
import { evidencePanel } from "../../experiment/evidence.js";
import { armNames, awaited } from "../../experiment/figures.js";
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
  caution: (size, { sampling }) =>
    size === null &&
    sampling.rule !== "thompson" &&
    "A tie cannot be decided. Set the smallest difference that matters, or a budget.",

  /** The figures under the decision's sentence. */
  figures({ decision, design, arms, disabled, serve, earliest_stop: earliest }, goal) {
    const { risk, stop, held } = decision;
    const off = new Set(disabled);
    const standing = arms.filter((arm) => !arm.eliminated && !off.has(arm.name)).length;
    const unknown = ["proven", "asymptotic"].includes(decision.guarantee) ? "–" : "No known bound";
    const limit = el("small", `(limit ${plainPercent(design.delta)})`);
    const choice = decision.withdrawn ? "Was chosen" : goal.words.leader;
    const leaders = decision.held ? [] : goal.answer(decision);
    const isWaiting = !(stop || held || isTied(decision)) && serve === null;
    return [
      [decision.confident ? "Choose" : choice, armNames(leaders)],
      [
        `${sentence(goal.words.unit ?? this.noun)}s`,
        count(decision.observations),
        awaited({ decision, arms }),
      ],
      isWaiting && ["Still needed", stillNeeded(decision, earliest)],
      ["Risk (p-value)", risk === null ? unknown : [riskText(risk), limit]],
      ["Guarantee", sentence(decision.guarantee.replace("asymptotic", "approximate"))],
      !decision.withdrawn && [
        `${goal.words.arms} still in`,
        `${count(standing)} of ${count(arms.length)}`,
      ],
    ];
  },
  /** Lays out its own panels and the goal's, with the builders of `experiment/page.js`. */
  charts: ({ add, drawn, signal, ofGoal, noun }) => [
    el("div.columns.uneven", add(evidencePanel(signal, noun)), drawn(allocationCard)),
    ...ofGoal,
  ],
  /** For a goal that draws the arms as a curve. With `fitted`, the line follows their estimates. */
  curve: {
    title: "Response by dose",
    explanation: "The aim is the dose whose mean is closest to the target.",
    fitted: false,
  },

  /** The arm table's first columns. */
  columns: ({ figure, size, mean, total, noun }) => [
    figure(`${sentence(noun)}s`, size),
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
  leadingTag: "Leading",
  eliminatedTag: ({ name, eliminated_at: at }, { retired }) => [
    retired.includes(name) ? "Retired" : at === null ? "Eliminated" : `Eliminated at ${count(at)}`,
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

function stillNeeded({ remaining, remaining_range: range }, earliest) {
  if (earliest && remaining === 1) return `Only time, until ${day(earliest)}`;
  if (range) return [span(roughly(range.low), roughly(range.high)), daysLeft(range)];
  return remaining === null ? "Too early to say" : `about ${roughly(remaining)}`;
}

const span = (low, high) => (low === high ? `about ${low}` : `${low} to ${high}`);

function daysLeft({ low_days: low, high_days: high }) {
  if (high === null) return null;
  const days = span(count(Math.max(Math.round(low), 1)), count(Math.ceil(high)));
  return el("small", high <= 1 ? "(within a day)" : `(${days} days)`);
}

function riskText(risk) {
  if (risk >= 1) return "Still high";
  return risk < 1e-4 ? "< 0.01%" : `≤ ${percent(risk)}`;
}
