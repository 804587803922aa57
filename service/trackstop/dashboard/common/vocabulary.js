// The words for the choices that a design offers.

export const FAMILIES = {
  bernoulli: "Yes or no (Bernoulli)",
  gaussian: "A measurement (Gaussian)",
  bounded: "A number within bounds",
  poisson: "A count of events (Poisson)",
  exponential: "A waiting time (exponential)",
};

export const SAMPLING = {
  tracking: "Track the optimal split",
  top_two: "Top two",
  greedy: "Greedy",
  lucb: "LUCB",
  racing: "Racing",
  uniform: "Equal split",
};

export const STOPPING = {
  chernoff: "Chernoff's test",
  betting: "Betting (safe under drift)",
  intervals: "Separate intervals",
};

export const THRESHOLDS = {
  mixture: "Mixture",
  informational: "Informational",
  heuristic: "Heuristic (unproven)",
};

export const GUARANTEES = {
  proven: "Proven",
  model: "Under the model",
  heuristic: "Heuristic, not proven",
  none: "None",
};
