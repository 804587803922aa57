// The questions that the form starts from. Each sets some of its controls, by name.
// `asks` names those of `goal` and `family` that stay open to choice.

export const STARTS = [
  {
    name: "conversions",
    title: "Which converts best?",
    meaning: "Sign-ups, clicks or purchases.",
    sets: { goal: "best", family: "bernoulli" },
    asks: [],
  },
  {
    name: "revenue",
    title: "Which earns the most?",
    meaning: "Revenue per visitor.",
    sets: { goal: "best", family: "bounded" },
    asks: ["family"],
    isRevenue: true,
  },
  {
    name: "control",
    title: "Does it beat today's?",
    meaning: "Variants against a control.",
    sets: { goal: "control", family: "bernoulli" },
    asks: ["family"],
    isRevenue: true,
  },
  {
    name: "setting",
    title: "Which price or setting?",
    meaning: "The best value in a range.",
    sets: { goal: "best", family: "bounded" },
    asks: ["family"],
    isRevenue: true,
    isRange: true,
  },
  {
    name: "dose",
    title: "Which dose is right?",
    meaning: "A dose-finding trial.",
    sets: { goal: "dose", family: "bernoulli" },
    asks: [],
    suggests: { target: "30" },
  },
  {
    name: "other",
    title: "Something else",
    meaning: "Any goal and outcome.",
    sets: {},
    asks: ["goal", "family"],
  },
];

export const startOf = ({ question }) => STARTS.find(({ name }) => name === question) ?? STARTS[0];
