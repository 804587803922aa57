// The design, as a list of facts.

import { conditionInWords } from "../common/conditions.js";
import { el } from "../common/dom.js";
import {
  counted,
  duration,
  number,
  plainPercent,
  quoted,
  sentence,
  unitsOf,
} from "../common/format.js";
import { AGGREGATES, FAMILIES, GUARANTEES, ON_STOP } from "../common/vocabulary.js";
import { button, card, facts, named } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { ANSWERS } from "./events.js";
import { metricRule, metricSource } from "./metrics.js";
import { layerInWords, sourceInWords } from "./sources.js";
import { steers } from "./traffic.js";

const MOST_PAYLOADS = 10;
const BOUNDS = { proven: "at most", asymptotic: "at most about" };

export function designCard({ id, design, decision, trial }, actions) {
  const { reward, window: delay, covariate } = design;
  const { epsilon } = design.goal;
  const { goal, method } = kindsOf(design);
  const noun = nounOf(design);
  const bound = BOUNDS[decision.guarantee];
  const payloads = design.arms.filter(({ payload }) => payload !== null).slice(0, MOST_PAYLOADS);
  const rows = [
    ["Id", el("code", id)],
    ["Goal", goal.aim(design)],
    epsilon > 0 && ["Smallest difference", unitsOf(reward).gap(epsilon)],
    ["Outcome", FAMILIES[reward.family] ?? reward.family, parameters(reward)],
    reward.event && ["From events", sentence(sourceInWords(reward))],
    ...design.metrics.map((metric) => [
      metric.margin === null ? "Metric" : "Guardrail",
      named(metric.name),
      `${metricSource(metric)} ${metricRule(metric)}`,
    ]),
    covariate && [
      "Covariate",
      covariate.history_seconds
        ? `The same outcome in the ${duration(covariate.history_seconds)} before`
        : `${number(covariate.low)} to ${number(covariate.high)}`,
    ],
    design.audience && ["Audience", named(conditionInWords(design.audience))],
    design.layer && ["Layer", layerInWords(design.layer)],
    design.segments && ["Segments", quoted(design.segments)],
    ...method.designRows(design),
    [
      "Guarantee",
      GUARANTEES[decision.guarantee],
      bound && `: wrong ${bound} ${plainPercent(design.delta)} of the time`,
    ],
    design.min_seconds > 0 && ["Minimum duration", duration(design.min_seconds)],
    design.min_observations > 0 && ["Minimum size", counted(design.min_observations, noun)],
    ["Budget", design.max_observations ? counted(design.max_observations, noun) : "None"],
    delay && [
      "Time to convert",
      `${duration(delay.seconds)}, and ${duration(delay.grace_seconds)} more to report it`,
    ],
    delay && !reward.event && ["Repeat events", AGGREGATES[delay.aggregate ?? "once"]],
    ...["split", "missing", "totals", "links"].map(
      (name) => design[name] && [sentence(name), sentence(ANSWERS[name](design[name]))],
    ),
    design.rounds === "manual" && ["Rounds", "Opened by the caller"],
    steers(design) && ["Outside the test", named(design.fallback_arm)],
    steers(design) && ["Served after the stop", ON_STOP[design.on_stop]],
    ...payloads.map(({ name, payload }) => [
      ["Payload of ", named(name)],
      el("code", JSON.stringify(payload).replace(/(?<=^.{200}).+/s, "…")),
    ]),
  ];
  return card(
    "Design",
    trial
      ? "It changes only by amendment."
      : "Within a phase it is fixed, apart from your answers to its questions.",
    facts("dl.facts", rows),
    el(
      "footer.for-admin",
      button("Rename", actions.rename, "link"),
      decision.stop &&
        !decision.archived &&
        !trial &&
        button("Archive", actions.confirmArchive, "link risky"),
      button("Delete experiment", actions.confirmDelete, "link risky"),
    ),
  );
}

function parameters({ sd, low, high, clip }) {
  const beyond = clip ? ", and anything beyond counts as the bound" : "";
  if (low != null) return `, ${number(low)} to ${number(high)}${beyond}`;
  return sd != null && `, standard deviation ${number(sd)}`;
}
