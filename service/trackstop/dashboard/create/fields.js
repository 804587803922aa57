// The fields of the form. Each is shown only where it applies.

import { el } from "../common/dom.js";
import { field, setOptions } from "../common/form.js";
import { FAMILIES, SAMPLING, STOPPING, THRESHOLDS } from "../common/vocabulary.js";
import { card } from "../common/widgets.js";
import { GOALS, kindsChosen, METHODS, suits } from "../kinds/registry.js";

const compares = (choices) => kindsChosen(choices).goal.compares;
const serves = (choices) => kindsChosen(choices).goal.serves;
const isTest = (choices) => kindsChosen(choices).method.tests;
const hasMethods = ({ goal }) => METHODS.filter((method) => suits(method, goal)).length > 1;
const familyIs = (name) => (choices) => choices.family === name;
const hasWindow = (choices) => compares(choices) && choices.seconds !== "";
const needsSpread = ({ family, sd }) =>
  family === "bounded" || (family === "gaussian" && sd === "");

/** Returns the form's sections, and a function that shows the fields that apply to `choices`. */
export function designFields() {
  const conditions = new Map();
  // A control is named after the end of its pointer, unless that would be ambiguous.
  const text = (label, pointer, { when, ...more } = {}) => {
    const element = field(label, { name: pointer.split("/").pop(), pointer, ...more });
    if (when) conditions.set(element, when);
    return element;
  };
  const figure = (label, pointer, more) => text(label, pointer, { type: "number", ...more });
  const choice = (label, pointer, words, more) =>
    text(label, pointer, { options: Object.entries(words), ...more });
  const group = (...fields) => el("div.fields", fields);
  const wide = (element) => el("div.wide", element);

  const armLists = new Map();
  /** Builders for a goal's or a method's own fields. `arm` lists the arms while it is `offered`. */
  const builders = (when, offered = when) => ({
    figure: (label, pointer, more) => figure(label, pointer, { when, ...more }),
    arm(label, pointer) {
      const element = choice(label, pointer, {}, { when });
      armLists.set(element.querySelector("select"), offered);
      return element;
    },
  });
  const ofGoals = GOALS.flatMap((goal) =>
    goal.fields(builders((choices) => kindsChosen(choices).goal === goal)),
  );
  const ofMethods = METHODS.map((method) => {
    const isChosen = (choices) => kindsChosen(choices).method === method;
    return method.fields(builders(isChosen, ({ goal }) => suits(method, goal)));
  });

  const question = card(
    "Question",
    null,
    el("fieldset.goals", el("legend.unseen", "Goal"), GOALS.map(goalOption)),
    group(
      wide(
        text("Arms", "/arms", {
          tag: "textarea",
          rows: 5,
          spellcheck: "false",
          hint: "One name on each line. List doses from the lowest to the highest.",
        }),
      ),
      ...ofGoals,
      choice(
        "Method",
        "/sampling/rule",
        Object.fromEntries(METHODS.map(({ rule, title }) => [rule, title])),
        { name: "method", when: hasMethods, hint: "Only a dose rule protects patients." },
      ),
      choice("Reward", "/reward/family", FAMILIES, { hint: "What each outcome is." }),
      choice(
        "Which is better",
        "/goal/direction",
        { maximize: "A higher mean", minimize: "A lower mean" },
        { when: compares },
      ),
      figure("Standard deviation", "/reward/sd", {
        when: familyIs("gaussian"),
        placeholder: "Unknown",
        hint: "Or an upper bound on it.",
      }),
      figure("Lowest reward", "/reward/low", { when: familyIs("bounded"), value: 0 }),
      figure("Highest reward", "/reward/high", { when: familyIs("bounded"), value: 1 }),
      ...ofMethods.flatMap((own) => own.question),
    ),
  );
  const guess = card(
    "Your guess",
    "Optional. A wrong guess costs time, never correctness.",
    group(
      figure("Typical mean", "/baseline", {
        when: compares,
        hint: "For a rate of 10%, write 0.1.",
      }),
      figure("Expected difference", "/expected_effect", {
        when: compares,
        hint: "Between the two best, in the same units.",
      }),
      figure("Typical standard deviation", "/sds", {
        when: needsSpread,
        hint: "Only for the estimate.",
      }),
      text("Each arm's mean", "/means", {
        hint: "Only for the estimate. In order, with spaces between.",
      }),
    ),
  );
  const limits = card(
    "When to stop",
    null,
    group(
      figure("Accepted risk of a wrong answer", "/delta", {
        when: isTest,
        placeholder: 0.05,
        hint: "For 5%, write 0.05.",
      }),
      figure("Difference too small to matter", "/goal/epsilon", {
        when: compares,
        placeholder: 0,
        hint: "With 0, equal arms can run for ever.",
      }),
      figure("Budget", "/max_observations", {
        when: isTest,
        placeholder: "None",
        hint: "The most observations to take.",
      }),
      ...ofMethods.flatMap((own) => own.limits),
    ),
    el(
      "details",
      el("summary", "Advanced"),
      group(
        choice("Sampling rule", "/sampling/rule", SAMPLING, { name: "sampling", when: isTest }),
        choice("Stopping rule", "/stopping/rule", STOPPING, { name: "stopping", when: isTest }),
        choice("Threshold", "/stopping/threshold", THRESHOLDS, {
          when: (choices) => isTest(choices) && choices.stopping !== "betting",
        }),
        choice(
          "Rounds",
          "/rounds",
          { auto: "Automatic", manual: "Opened by the caller" },
          { when: isTest },
        ),
        figure("Minimum observations", "/min_observations", { placeholder: 0 }),
        choice(
          "Fallback arm",
          "/fallback_arm",
          {},
          { when: serves, hint: "Served to whoever is not enrolled." },
        ),
        figure("Window in seconds", "/window/seconds", {
          when: compares,
          placeholder: "None",
          hint: "For outcomes that come late or never.",
        }),
        figure("Grace in seconds", "/window/grace_seconds", {
          when: hasWindow,
          placeholder: "A tenth of the window",
        }),
        figure("Reward when none comes", "/window/default_reward", {
          when: hasWindow,
          placeholder: 0,
        }),
        figure("Seed", "/seed", { placeholder: "Random" }),
      ),
    ),
  );
  const labels = card(
    "About",
    null,
    group(
      text("Name", "/name", { placeholder: "Checkout button" }),
      text("Id", "/id", {
        placeholder: "Generated",
        spellcheck: "false",
        autocapitalize: "off",
        hint: "Your code uses it. No spaces.",
      }),
      wide(text("Description", "/description", { placeholder: "Optional" })),
    ),
  );
  return {
    labels,
    sections: [question, guess, limits],
    reveal(choices, arms) {
      for (const [select, offered] of armLists) setOptions(select, offered(choices) ? arms : []);
      for (const [element, applies] of conditions) element.hidden = !applies(choices);
    },
  };
}

function goalOption({ kind: value, title, meaning }, position) {
  const radio = el("input", { type: "radio", name: "goal", value, checked: position === 0 });
  return el("label", radio, el("span", el("strong", title), el("small", meaning)));
}
