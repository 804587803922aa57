// The fields of the form. Each is shown only where it applies.

import { idFor } from "../common/creation.js";
import { el } from "../common/dom.js";
import { AS } from "../common/typed.js";
import { AGGREGATES, FAMILIES, ON_STOP } from "../common/vocabulary.js";
import { card } from "../common/widgets.js";
import { GOALS, kindsChosen, METHODS } from "../kinds/registry.js";
import { startOf, STARTS } from "../kinds/starts.js";
import { advanced } from "./form/advanced.js";
import {
  asksBuyers,
  canEarn,
  compares,
  earns,
  familyIs,
  goalOf,
  hasList,
  hasMethods,
  hasVariants,
  hasWindow,
  isLive,
  isPosted,
  isRange,
  isTest,
  needsSpread,
} from "./form/applies.js";
import { payloadFields } from "./form/arms.js";
import { audienceFields } from "./form/audience.js";
import { amountOf, fieldSet } from "./form/builders.js";
import { metricFields } from "./form/metrics.js";
import { arrivalFields } from "./form/outcomes.js";
import { settingFields } from "./form/settings.js";
import * as usual from "./form/usual.js";

const counts = (choices) => `${goalOf(choices).words.unit ?? "observation"}s`;
const gap = ({ family }) => amountOf(family, AS.points);

const group = (...fields) => el("div.fields", fields);
const wide = (element) => el("div.wide", element);

const PRIORITIES = { "": "Decide as soon as possible", earn: "Earn the most meanwhile" };

// An empty value is not sent, which leaves the choice to the server's default.
const { if_confident: ifConfident, ...otherwise } = ON_STOP;
const AFTER_THE_STOP = { "": ifConfident, ...otherwise };

/** The form's sections, and the `parts` of it that keep fields of their own. */
export function designFields(randomId) {
  const fields = fieldSet();
  const make = fields.builders();
  const payloads = payloadFields();
  const metrics = metricFields(fields, hasWindow);
  const settings = settingFields(fields);
  const ofGoals = GOALS.flatMap((goal) =>
    goal.fields(fields.builders((choices) => goalOf(choices).kind === goal.kind)),
  );
  const shared = new Map();
  const ofMethods = METHODS.map((method) =>
    method.fields(fields.builders((choices) => kindsChosen(choices).method === method, shared)),
  );
  for (const each of [ofGoals, ofMethods.map(Object.values)].flat(3)) each.classList.add("own");
  const guardrails = card(
    "Guardrails",
    "Optional. A variant that harms one of these cannot win.",
    metrics.element,
  );
  const audience = card(
    "Who takes part",
    "Optional.",
    group(audienceFields(fields.builders(isLive), hasVariants)),
  );
  const own = (section) => [...new Set(ofMethods.flatMap((each) => each[section] ?? []))];
  const sections = [
    card("What do you want to find out?", null, startOptions(), about(make, randomId)),
    card(
      "What to compare",
      null,
      settings.element,
      question(make, ofGoals, own("question")),
      payloads.element,
    ),
    card("When to stop", null, limits(make, own("limits")), advanced(fields, own("advanced"))),
    guardrails,
    audience,
  ];
  return {
    sections,
    fields,
    payloads,
    parts: [payloads, metrics, settings],
    reveal(choices, arms) {
      fields.refresh(choices, arms);
      payloads.follow(hasVariants(choices) ? arms : []);
      guardrails.hidden = payloads.element.hidden = !hasVariants(choices);
      audience.hidden = !isLive(choices);
      settings.element.hidden = hasList(choices);
    },
  };
}

function startOptions() {
  const option = ({ name: value, title, meaning }, position) =>
    el(
      "label",
      el("input", { type: "radio", name: "question", value, checked: position === 0 }),
      el("span", el("strong", title), el("small", meaning)),
    );
  return el("fieldset.goals", el("legend.unseen", "Question"), STARTS.map(option));
}

function about({ text }, randomId) {
  return group(
    text("Name", "/name", { required: "Name the experiment.", maxlength: 256 }),
    text("Id", "/id", {
      usual: ({ name }) => name.trim() && idFor(name, randomId),
      spellcheck: "false",
      autocapitalize: "off",
      hint: "Your code uses it. No spaces.",
    }),
    wide(text("Description", "/description", { placeholder: "Optional" })),
  );
}

function question(
  { text, choice, figure, amount, percent, count, check, days },
  ofGoals,
  ofMethods,
) {
  const asked = (name) => (choices) => startOf(choices).asks.includes(name);
  const titles = (kinds, key) => Object.fromEntries(kinds.map((each) => [each[key], each.title]));
  const isBounded = familyIs("bounded");
  return group(
    choice("Goal", "/goal/kind", titles(GOALS, "kind"), {
      name: "goal",
      when: asked("goal"),
      hint: (choices) => goalOf(choices).meaning,
    }),
    wide(
      text((choices) => goalOf(choices).words.arms, "/arms", {
        when: hasList,
        tag: "textarea",
        rows: 4,
        spellcheck: "false",
        required: "Name at least two, one on each line.",
        hint: (choices) => goalOf(choices).aboutArms,
      }),
    ),
    ...ofGoals,
    choice("Method", "/sampling/rule", titles(METHODS, "rule"), {
      name: "method",
      "data-repeated": true,
      when: hasMethods,
      hint: (choices) => isTest(choices) && "This method does not protect patients.",
    }),
    choice("Each outcome is", "/reward/family", FAMILIES, {
      when: asked("family"),
      hint: (choices) =>
        isRange(choices) && "For a price, count revenue: the lowest always converts best.",
    }),
    choice(
      "Which is better",
      "/goal/direction",
      { maximize: "Higher", minimize: "Lower" },
      {
        when: compares,
      },
    ),
    ...arrivalFields({ text, choice }, isLive),
    figure("Known standard deviation", "/reward/sd", {
      when: familyIs("gaussian"),
      placeholder: "Unknown",
      hint: "Or an upper bound on it.",
    }),
    figure("Lowest outcome", "/reward/low", { when: isBounded, value: 0, required: true }),
    figure(usual.capLabel, "/reward/high", {
      as: AS.money,
      when: isBounded,
      required: true,
      usual: usual.usualCap,
      hint: usual.aboutCap,
    }),
    check("Count anything beyond as the bound", "/reward/clip", {
      when: isBounded,
      checked: true,
      hint: "Otherwise it is refused.",
    }),
    amount(usual.baselineLabel, "/baseline", { when: compares, hint: "A rough figure will do." }),
    percent("Share of visitors who buy", "/buyers", {
      when: asksBuyers,
      hint: "Only for the estimate.",
    }),
    figure("Typical standard deviation", "/sds", {
      when: (choices) => needsSpread(choices) && !asksBuyers(choices),
      hint: "Only for the estimate.",
    }),
    count("Visitors a day", "/traffic", {
      when: hasVariants,
      hint: ({ audience }) =>
        `Only for the estimate.${audience ? " Count only those in the audience." : ""}`,
    }),
    days("Time to convert", "/window/seconds", {
      when: hasWindow,
      value: 1,
      required: true,
      hint: "Whoever has not converted by then counts as 0.",
    }),
    choice("Several orders of one visitor", "/window/aggregate", AGGREGATES, {
      when: (choices) => isPosted(choices) && choices.family !== "bernoulli",
      usual: usual.usualAggregate,
    }),
    ...ofMethods,
  );
}

function limits({ text, choice, percent, count, days }, ofMethods) {
  return group(
    text("Smallest difference that matters", "/goal/epsilon", {
      as: gap,
      when: compares,
      usual: usual.usualMargin,
      hint: usual.aboutMargin,
    }),
    text("Gain that you hope for", "/expected_effect", {
      as: usual.gainReader,
      when: (choices) => compares(choices) && hasList(choices),
      hint: usual.aboutGain,
    }),
    percent("Accepted risk of a wrong answer", "/delta", { when: isTest, value: 5, large: true }),
    count((choices) => `Budget of ${counts(choices)}`, "/max_observations", {
      when: isTest,
      placeholder: "None",
      hint: "It ends there, with or without an answer.",
    }),
    days("Minimum duration", "/min_seconds", {
      when: isLive,
      hint: usual.aboutMinimum,
    }),
    choice("Share the traffic so as to", "/priority", PRIORITIES, {
      when: canEarn,
      hint: (choices) =>
        earns(choices) &&
        "The likely best variant gets most visitors. It seldom reaches a confident answer.",
    }),
    choice("After the stop, serve", "/on_stop", AFTER_THE_STOP, {
      when: isLive,
      usual: (choices) => (earns(choices) ? "recommendation" : ""),
    }),
    ...ofMethods,
  );
}
