// The dose rules, each by what it does not share with BOIN.

import { boin, cohortSize, startingDose, trialSize } from "./boin.js";

const followUp = ({ figure }) =>
  figure("Follow-up in days", "/sampling/window_days", {
    value: 28,
    hint: "How long each patient is watched for a toxicity.",
  });

const skeleton = ({ figure }) => [
  figure("Level thought to be on target", "/sampling/guess", {
    placeholder: "The middle one",
    hint: "The lowest dose is level 1.",
  }),
  figure("Half-width", "/sampling/half_width", {
    placeholder: 0.05,
    hint: "Rates this close to the target count as on target.",
  }),
];

const titeBoin = {
  ...boin,
  rule: "tite_boin",
  title: "TITE-BOIN, for late toxicities",
  timed: true,
  fields(builders) {
    const { question, limits } = boin.fields(builders);
    return { question: [...question, followUp(builders)], limits };
  },
};

const crm = {
  ...boin,
  rule: "crm",
  title: "CRM, with a dose-toxicity model",
  fields: (builders) => ({
    question: [cohortSize(builders), startingDose(builders), ...skeleton(builders)],
    limits: [trialSize(builders)],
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
      followUp(builders),
    ],
    limits: [
      trialSize(builders),
      builders.figure("Most pending at a dose", "/sampling/max_pending", {
        value: 0.5,
        hint: "Enrolment waits above this share. With none, the model can climb on little follow-up.",
      }),
    ],
  }),
};

const threePlusThree = {
  ...boin,
  rule: "three_plus_three",
  title: "3+3",
  fields: (builders) => ({ question: [startingDose(builders)], limits: [] }),
  curve: { ...boin.curve, explanation: "3+3 fits no curve, and ignores the target.", fitted: false },
};

const boin12 = {
  ...boin,
  rule: "boin12",
  title: "BOIN12, weighing response too",
  responds: true,
  fields: ({ figure, ...builders }) => ({
    question: [
      cohortSize({ figure }),
      startingDose(builders),
      figure("Lowest acceptable response rate", "/sampling/min_response", {
        placeholder: 0.25,
        hint: "The target is the highest acceptable toxicity rate.",
      }),
      figure("Utility of neither", "/sampling/utility_neither", {
        placeholder: 40,
        hint: "A response alone is 100, and a toxicity alone 0.",
      }),
      figure("Utility of both", "/sampling/utility_both", { placeholder: 60 }),
    ],
    limits: [trialSize({ figure })],
  }),
};

export const DOSE_RULES = [boin, titeBoin, crm, titeCrm, threePlusThree, boin12];
