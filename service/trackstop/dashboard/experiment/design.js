// The design, in words.

import { el } from "../common/dom.js";
import { counted, number, plainPercent, unitsOf } from "../common/format.js";
import { FAMILIES, GUARANTEES } from "../common/vocabulary.js";
import { card, facts, named } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";
import { confirmDelete } from "./actions.js";

export function designCard({ id, design, decision }) {
  const { reward, window: delay } = design;
  const { epsilon } = design.goal;
  const { goal, method } = kindsOf(design);
  const bound =
    decision.guarantee !== "none" && `: wrong at most ${plainPercent(design.delta)} of the time`;
  const rows = [
    ["Id", el("code", id)],
    ["Goal", goal.aim(design)],
    epsilon > 0 && ["Too small to matter", unitsOf(reward).difference(epsilon).slice(1)],
    ["Reward", FAMILIES[reward.family] ?? reward.family, parameters(reward)],
    ...method.designRows(design),
    ["Guarantee", GUARANTEES[decision.guarantee], bound],
    design.min_observations > 0 && ["Minimum", counted(design.min_observations, "observation")],
    ["Budget", design.max_observations ? counted(design.max_observations, method.noun) : "None"],
    delay && [
      "Window",
      `${number(delay.seconds)} s, and ${number(delay.grace_seconds)} s of grace`,
    ],
    design.rounds === "manual" && ["Rounds", "Opened by the caller"],
    goal.serves && ["Fallback arm", named(design.fallback_arm)],
  ];
  const remove = el(
    "button.quiet.risky",
    { type: "button", onclick: () => confirmDelete(id) },
    "Delete experiment",
  );
  return card(
    "Design",
    "It is fixed when the experiment is created.",
    facts("dl.facts", rows),
    el("footer", remove),
  );
}

function parameters({ sd, low, high }) {
  if (low != null) return `, ${number(low)} to ${number(high)}`;
  return sd != null && `, standard deviation ${number(sd)}`;
}
