// Who is served what, and the ways to change it.

import { hasAnswer, isEarlierPhase } from "../common/decision.js";
import { el } from "../common/dom.js";
import { counted, plainPercent, quoted } from "../common/format.js";
import { button, card, facts } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";
import { failedBy } from "./metrics.js";

/** Whether an admin can choose what is served. That holds for live tests, and never for a trial. */
export const steers = (design) => kindsOf(design).goal.live;

/** The arm that new visitors get once it has stopped, or would get if it were stopped now. */
export function servedAfter({ serve, design, decision }) {
  const trust = { recommendation: !decision.withdrawn, if_confident: hasAnswer(decision) };
  const trusted = trust[design.on_stop];
  return serve ?? ((trusted && decision.recommendation) || design.fallback_arm);
}

/** The options of a list of what to serve. */
export function servingOptions(experiment) {
  const harmful = new Set(
    experiment.arms.filter((arm) => failedBy(arm).length).map(({ name }) => name),
  );
  const label = (name) => (harmful.has(name) ? `${name} (fails a guardrail)` : name);
  return servable(experiment).map((name) => [name, label(name)]);
}

/** The names that can be served. A space's fallback need not have been tried. */
export function servable({ arms, disabled, design, decision }) {
  const names = [design.fallback_arm, decision.recommendation, ...arms.map(({ name }) => name)];
  const off = new Set([null, ...disabled]);
  return [...new Set(names)].filter((name) => !off.has(name));
}

export function servedNow(experiment) {
  const { serve, design, decision } = experiment;
  if (serve !== null) return `Everyone gets “${serve}”.`;
  if (decision.stop) return `New visitors get “${servedAfter(experiment)}”.`;
  if (decision.state === "paused") return `New visitors get “${design.fallback_arm}” for now.`;
  return "The experiment decides for each visitor.";
}

export function trafficCard(experiment, actions) {
  const { design, decision, coverage, disabled, overrides } = experiment;
  if (!steers(design) || isEarlierPhase(experiment.id)) return null;
  const row = (term, value, action) => [
    term,
    el("span", value),
    button("Change", () => action(), "link for-admin", `Change: ${term.toLowerCase()}`),
  ];
  const testers = Object.keys(overrides).length;
  const rows = [
    row("Serving", servedNow(experiment), actions.chooseServed),
    !decision.archived &&
      row("In the test", `${plainPercent(coverage)} of new visitors`, actions.chooseCoverage),
    !decision.archived &&
      !design.space &&
      row("Switched off", quoted(disabled) || "None", actions.chooseDisabled),
    row("Testers", testers ? counted(testers, "fixed visitor") : "None", actions.chooseOverrides),
  ];
  return card("Traffic", null, facts("dl.facts", rows));
}
