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
    sets: { goal: "best", family: "numeric" },
    asks: ["family"],
    isRevenue: true,
  },
  {
    name: "control",
    title: "Does it beat what we have?",
    meaning: "New variants against a control.",
    sets: { goal: "control", family: "bernoulli" },
    asks: ["family"],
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
    meaning: "Choose the goal and the outcome.",
    sets: {},
    asks: ["goal", "family"],
  },
];

export const startOf = ({ question }) => STARTS.find(({ name }) => name === question) ?? STARTS[0];
