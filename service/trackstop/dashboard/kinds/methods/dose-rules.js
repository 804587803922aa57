// The dose rules, each by what it does not share with BOIN.

import { boin, cohortSize, followUp, safeguards, startingDose, trialSize } from "./boin.js";

const USUAL_FOLLOW_UP = 28;

const mostPending = ({ percent }, more) =>
  percent("Most in follow-up at a dose", "/sampling/max_pending", {
    large: true,
    hint: "Enrolment waits while a larger share of its patients is pending.",
    ...more,
  });

const skeleton = ({ arm, percent }) => [
  arm("Dose thought to be on target", "/sampling/guess", { unset: "The middle one" }),
  percent("Close enough to the target", "/sampling/half_width", {
    large: true,
    hint: "In points either side. By default 5, or a quarter of a target below 20%.",
  }),
];

const safetyStop = ({ percent }) => [
  percent("Unsafe rate at the lowest dose", "/sampling/stop_limit", {
    large: true,
    hint: "By default the target.",
  }),
  percent("Certainty that stops the trial", "/sampling/stop_confidence", {
    large: true,
    placeholder: 90,
  }),
];

const titeBoin = {
  ...boin,
  rule: "tite_boin",
  title: "TITE-BOIN, for late toxicities",
  timed: true,
  fields(builders) {
    const question = [
      cohortSize(builders),
      startingDose(builders),
      followUp(builders, USUAL_FOLLOW_UP),
    ];
    const { limits, advanced } = boin.fields(builders);
    return { question, limits: [...limits, mostPending(builders, { placeholder: 50 })], advanced };
  },
};

const crm = {
  ...boin,
  rule: "crm",
  title: "CRM, with a dose-toxicity model",
  fields: (builders) => ({
    question: [
      cohortSize(builders),
      startingDose(builders),
      followUp(builders),
      ...skeleton(builders),
    ],
    limits: [trialSize(builders)],
    advanced: [...safeguards(builders), ...safetyStop(builders)],
  }),
  curve: { ...boin.curve, explanation: "The curve is the model's, and reaches untried doses." },
};

const titeCrm = {
  ...crm,
  rule: "tite_crm",
  title: "TITE-CRM, for late toxicities",
  timed: true,
  fields: (builders) => ({
    question: [
      cohortSize(builders, 1),
      startingDose(builders),
      ...skeleton(builders),
      followUp(builders, USUAL_FOLLOW_UP),
    ],
    limits: [trialSize(builders), mostPending(builders, { usual: () => 50 })],
    advanced: [...safeguards(builders), ...safetyStop(builders)],
  }),
};

const threePlusThree = {
  ...boin,
  rule: "three_plus_three",
  title: "3+3",
  fields: (builders) => ({
    question: [startingDose(builders), followUp(builders)],
    limits: [builders.check("Treat six at the dose below a failed one", "/sampling/deescalate")],
    advanced: safeguards(builders),
  }),
  curve: {
    ...boin.curve,
    explanation: "3+3 fits no curve, and ignores the target.",
    fitted: false,
  },
};

const boin12 = {
  ...boin,
  rule: "boin12",
  title: "BOIN12, weighing response too",
  responds: true,
  fields: ({ figure, ...builders }) => ({
    question: [
      cohortSize(builders),
      startingDose(builders),
      followUp(builders),
      builders.percent("Lowest acceptable response rate", "/sampling/min_response", {
        large: true,
        placeholder: 25,
        hint: "The target is the highest acceptable toxicity rate.",
      }),
      figure("Utility of neither", "/sampling/utility_neither", {
        placeholder: 40,
        hint: "A response alone is 100, and a toxicity alone 0.",
      }),
      figure("Utility of both", "/sampling/utility_both", { placeholder: 60 }),
    ],
    limits: [trialSize(builders)],
    advanced: safeguards(builders),
  }),
};

export const DOSE_RULES = [boin, titeBoin, crm, titeCrm, threePlusThree, boin12];
