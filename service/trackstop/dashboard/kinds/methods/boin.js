// A dose-escalation trial by BOIN. Another dose rule starts from this and replaces what differs.

import { el } from "../../common/dom.js";
import { count, percent, plainPercent } from "../../common/format.js";
import { named } from "../../common/widgets.js";
import { cohortEvents, cohortsPanel } from "../../trial/cohorts.js";
import { deskPanel } from "../../trial/desk.js";

// A field with the same label and pointer in several rules is one field, and keeps its value.
export const cohortSize = ({ count }, placeholder = 3) =>
  count("Cohort size", "/sampling/cohort_size", { placeholder });
export const startingDose = ({ arm }) => arm("Starting dose", "/sampling/start");
export const trialSize = ({ count }) =>
  count("Patients", "/max_observations", {
    name: "patients",
    value: 30,
    required: true,
    hint: "The size of the trial.",
  });
export const followUp = ({ inDays }, usual) =>
  inDays("Follow-up", "/sampling/window_days", {
    usual: () => usual,
    placeholder: usual ? "" : "Not checked",
    hint: "How long each patient is watched for a toxicity.",
  });
export const safeguards = ({ inDays, count }) => [
  inDays("Wait after a dose's first patient", "/sampling/sentinel_days", { placeholder: "None" }),
  count("Completed patients needed to go up", "/sampling/min_evaluable", {
    hint: "By default one fewer than a cohort, and at least 1.",
  }),
];

const options = ({ check, percent: rate }) => [
  rate("Rate that is clearly too low", "/sampling/p_safe", {
    large: true,
    hint: "By default 0.6 times the target.",
  }),
  rate("Rate that is clearly too high", "/sampling/p_toxic", {
    large: true,
    hint: "By default 1.4 times the target.",
  }),
  rate("Certainty that eliminates a dose", "/sampling/elimination_cutoff", {
    large: true,
    placeholder: 95,
  }),
  check("Stop sooner if the lowest dose looks toxic", "/sampling/extra_safe"),
  check("Treat one at a time until the first toxicity", "/sampling/titration"),
  check("Select no dose above the boundary for going down", "/sampling/bound_selection"),
];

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
  stopping:
    "The trial ends unfinished, and recommends no dose. To end it on a dose, use “Choose the dose”. To hold it for a while, pause it.",

  fields: (builders) => ({
    question: [cohortSize(builders), startingDose(builders), followUp(builders)],
    limits: [
      trialSize(builders),
      builders.count("Enough at one dose", "/sampling/converge_at", {
        placeholder: "No early end",
        hint: "Ends the trial when it would stay at a dose that has this many. It is no cap.",
      }),
    ],
    advanced: [
      ...safeguards(builders),
      builders.count("Backfill a cleared dose up to", "/sampling/backfill/cap", {
        placeholder: "No backfill",
        hint: "The patients that a lower dose may have in all, once it has a response.",
      }),
      ...options(builders),
    ],
  }),

  figures({ decision, design, arms, trial }) {
    const { stop, recommendation, current_selection: now, next_dose: next } = decision;
    const idle = decision.state === "paused" ? "Paused" : trial.suspended ? "Suspended" : "Wait";
    const evaluated = arms.reduce((total, arm) => total + arm.observations, 0);
    const stage = trial.stages.at(-1);
    const other = trial.committee ? "The design selects" : "The data now select";
    return [
      stop
        ? ["Selected dose", recommendation === null ? "None" : named(recommendation)]
        : [
            "Next patient's dose",
            !trial.places ? idle : next === null ? "Drawn at random" : named(next),
          ],
      stop && now !== recommendation && (decision.reason !== "manual" || trial.committee)
        ? [other, now === null ? "None" : named(now)]
        : !stop && ["If it ended now", now === null ? "–" : named(now)],
      [
        stage ? "In the expansion" : "Patients",
        `${count((stage ?? trial).enrolled)} of ${count(stage?.patients ?? trial.budget)}`,
        trial.enrolled > evaluated && el("small", `(${count(trial.enrolled - evaluated)} awaited)`),
      ],
      [
        stage ? "Toxicities in all stages" : "Toxicities",
        count(arms.reduce((total, arm) => total + arm.sum, 0)),
      ],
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
      experiment.trial.doses[0].responses !== null && figure("Responses", of("responses", count)),
      this.responds && figure("Utility", of("utility", count)),
    ].filter(Boolean);
  },
  aboutIntervals: (level) => `Each dose has its own exact ${level} interval.`,
  isFinal: (decision) => decision.stop,
  leadingTag: "Selected if it ended now",
  eliminatedTag({ name }, { trial: { doses } }) {
    const { closed, futile } = doses.find((dose) => dose.name === name);
    return [closed ? "Closed" : futile ? "Too little response" : "Too toxic", "warn"];
  },

  events: ({ cohorts }) => cohortEvents(cohorts),
  designRows({ sampling }) {
    const name = this.title.split(/ escalation|,/)[0];
    return [
      ["Rule", `${name}, in cohorts of ${sampling.cohort_size}`],
      ["Starting dose", named(sampling.start)],
      sampling.window_days && ["Follow-up", `${sampling.window_days} days`],
      sampling.sentinel_days && [
        "Wait after a dose's first patient",
        `${sampling.sentinel_days} days`,
      ],
      sampling.backfill && ["Backfill", `Up to ${sampling.backfill.cap} patients at a dose`],
      sampling.converge_at && ["Enough at one dose", count(sampling.converge_at)],
    ];
  },
};
