// A dose-escalation trial by BOIN. Another dose rule starts from this and replaces what differs.

import { el } from "../../common/dom.js";
import { count, moment, percent, plainPercent } from "../../common/format.js";
import { named } from "../../common/widgets.js";
import { armName } from "../../experiment/figures.js";
import { cohortEvents, cohortsPanel } from "../../trial/cohorts.js";
import { deskPanel } from "../../trial/desk.js";

export const cohortSize = ({ figure }, placeholder = 3) =>
  figure("Cohort size", "/sampling/cohort_size", { placeholder });
export const startingDose = ({ arm }) => arm("Starting dose", "/sampling/start");
export const trialSize = ({ figure }) =>
  figure("Patients", "/max_observations", {
    name: "patients",
    value: 30,
    hint: "The size of the trial.",
  });

export const boin = {
  rule: "boin",
  title: "BOIN escalation",
  goals: ["dose"],
  tests: false,
  noun: "patient",
  /** Whether it enrols during follow-up, and whether it weighs each patient's response. */
  timed: false,
  responds: false,
  hasOwnFirstSteps: true,
  stopping: "The trial ends unfinished, and recommends no dose. To hold it for a while, pause it.",

  fields: (builders) => ({
    question: [cohortSize(builders), startingDose(builders)],
    limits: [
      trialSize(builders),
      builders.figure("Enough at one dose", "/sampling/converge_at", {
        placeholder: "No early end",
        hint: "Ends the trial when it would stay at a dose that has this many. It is no cap.",
      }),
    ],
  }),
  caution: () => null,

  figures({ decision, design, arms, trial }) {
    const { stop, recommendation, current_selection: now, next_dose: next } = decision;
    const idle = decision.state === "paused" ? "Paused" : trial.suspended ? "Suspended" : "Wait";
    const evaluated = arms.reduce((total, arm) => total + arm.observations, 0);
    return [
      stop
        ? ["Selected dose", recommendation === null ? "None" : named(recommendation)]
        : ["Next patient's dose", trial.places ? named(next) : idle],
      stop && now !== recommendation && decision.reason !== "manual"
        ? ["The data now select", now === null ? "None" : named(now)]
        : !stop && ["If it ended now", armName(now)],
      [
        "Patients",
        `${count(trial.enrolled)} of ${count(trial.budget)}`,
        trial.enrolled > evaluated && el("small", `${count(trial.enrolled - evaluated)} awaited`),
      ],
      ["Toxicities", count(arms.reduce((total, arm) => total + arm.sum, 0))],
      [this.responds ? "Toxicity limit" : "Target rate", plainPercent(design.goal.target)],
    ];
  },
  charts({ add, design, signal, ofGoal, refresh }) {
    const drawings = el("div.columns", ofGoal, add(cohortsPanel(design, signal)));
    return [add(deskPanel(this, refresh, signal, drawings))];
  },
  curve: {
    title: "Toxicity by dose",
    explanation: "The fitted curve assumes that toxicity rises with the dose.",
    fitted: true,
  },

  columns({ figure, size, mean, experiment }) {
    const own = new Map(experiment.trial.doses.map((dose) => [dose.name, dose]));
    const of = (name, format) => (arm) => format(own.get(arm.name)[name]);
    return [
      figure("Patients", size),
      figure("Toxicities", (arm) => count(arm.sum)),
      mean,
      this.curve.fitted && figure("Fitted", (arm) => percent(arm.estimate)),
      this.responds && figure("Responses", of("responses", count)),
      this.responds && figure("Utility", of("utility", count)),
    ].filter(Boolean);
  },
  aboutIntervals: (level) => `Each dose has its own exact ${level} interval.`,
  isFinal: (decision) => decision.stop,
  eliminatedTag() {
    return [this.responds ? "Too toxic or futile" : "Too toxic", "warn"];
  },

  events: ({ cohorts }, history) => [
    ...cohortEvents(cohorts),
    ...history
      .filter(({ event }) => event === "amend")
      .map(({ observations, note, at }) => ({
        observations,
        text: ["Amended. ", named(note)],
        detail: moment(at),
      })),
  ],
  designRows({ sampling }) {
    const name = this.title.split(/ escalation|,/)[0];
    return [
      ["Rule", `${name}, in cohorts of ${sampling.cohort_size}`],
      ["Starting dose", named(sampling.start)],
      this.timed && ["Follow-up", `${sampling.window_days} days`],
      sampling.converge_at && ["Enough at one dose", count(sampling.converge_at)],
    ];
  },
};
