// A dose-escalation trial by BOIN. Another dose rule starts from this and replaces what differs.

import { el } from "../../common/dom.js";
import { count, percent, plainPercent } from "../../common/format.js";
import { cohortEvents, cohortsPanel } from "../../experiment/cohorts.js";
import { armName, awaited } from "../../experiment/figures.js";

export const boin = {
  rule: "boin",
  title: "BOIN escalation",
  goals: ["dose"],
  tests: false,
  noun: "patient",

  fields: ({ figure, arm }) => ({
    question: [
      figure("Cohort size", "/sampling/cohort_size", { placeholder: 3 }),
      arm("Starting dose", "/sampling/start"),
    ],
    limits: [
      figure("Patients", "/max_observations", {
        name: "patients",
        value: 30,
        hint: "The size of the trial.",
      }),
      figure("Most at one dose", "/sampling/max_per_dose", {
        placeholder: "No limit",
        hint: "Ends the trial early once it has settled.",
      }),
    ],
  }),
  caution: () => null,

  figures: ({ decision, design, arms }) => [
    [decision.stop ? "Selected dose" : "Closest so far", armName(decision.recommendation)],
    !decision.stop && ["Next patient's dose", armName(decision.next_dose)],
    [
      "Patients",
      `${count(decision.observations)} of ${count(design.max_observations)}`,
      awaited(decision),
    ],
    ["Toxicities", count(arms.reduce((total, arm) => total + arm.sum, 0))],
    ["Target rate", plainPercent(design.goal.target)],
  ],
  charts: ({ add, design, signal, ofGoal }) => [
    el("div.columns", ofGoal, add(cohortsPanel(design, signal))),
  ],
  curve: {
    title: "Toxicity by dose",
    explanation: "The fitted curve assumes that toxicity rises with the dose.",
    fitted: true,
  },

  columns: ({ figure, size, mean }) => [
    figure("Patients", size),
    figure("Toxicities", (arm) => count(arm.sum)),
    mean,
    figure("Fitted", (arm) => percent(arm.estimate)),
  ],
  aboutIntervals: (level) => `Each dose has its own exact ${level} interval.`,
  isFinal: (decision) => decision.stop,
  eliminatedTag: () => ["Too toxic", "warn"],

  events: ({ cohorts }) => cohortEvents(cohorts),
  designRows: ({ sampling }) => [
    ["Sampling", `BOIN, in cohorts of ${sampling.cohort_size}`],
    sampling.max_per_dose && ["Most at one dose", count(sampling.max_per_dose)],
  ],
};
