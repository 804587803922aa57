// What to do now, and what that rests on.

import { hasAnswer, isEarlierPhase, isTied, progressBar, standingOf } from "../common/decision.js";
import { el } from "../common/dom.js";
import { counted, duration, moment, unitsOf } from "../common/format.js";
import { plainly } from "../common/vocabulary.js";
import { button, facts } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { gains } from "./gain.js";
import { servedNow, steers } from "./traffic.js";

const ANNOUNCED = {
  withdrawn: "The decision has been withdrawn.",
  held: "The experiment is held.",
};

export function verdict(experiment, actions) {
  const { decision, design } = experiment;
  const { goal, method } = kindsOf(design);
  const standing = standingOf(experiment);
  const announcement = ANNOUNCED[standing] ?? (decision.stop && "The experiment has stopped.");
  // Each part keeps its place when it is empty, so that a redraw moves no button under the focus.
  const slot = (content) => el("div.slot", content);
  return el(
    "section.card.verdict",
    { class: decision.confident ? "decided" : standing, "aria-label": "Verdict" },
    el("p.sentence", plainly(decision.summary, goal.words)),
    slot(gains(experiment)),
    slot((decision.stop || experiment.serve === null) && progressBar(decision)),
    facts("dl.figures", method.figures(experiment, goal)),
    slot(remarks(experiment).map((text) => text && el("p.hint", text))),
    slot(assumptions(decision, goal)),
    slot(nextStep(experiment, actions)),
    // The sentence changes every second, so a screen reader is interrupted only by a turn of events.
    el("p.unseen", { role: "status" }, announcement),
  );
}

function assumptions(decision, goal) {
  if (!hasAnswer(decision) || !decision.assumes?.length) return null;
  const items = decision.assumes.map((text) => el("li", plainly(text, goal.words)));
  return el("div.assumes", el("p", "This assumes:"), el("ul", items));
}

function remarks({ decision, design, arms, earliest_stop: earliest }) {
  const noun = nounOf(design);
  const later = arms.reduce((sum, arm) => sum + arm.observations, 0) - decision.observations;
  const { window: delay, min_seconds: least } = design;
  if (decision.stop) {
    return [
      decision.confident && aboutGain(design, arms, decision),
      later > 0 &&
        `${counted(later, `more ${noun}`)} counted after the stop. The decision does not rest on them, but the other figures on this page include them.`,
    ];
  }
  return [
    delay &&
      decision.pending > 0 &&
      `Each ${noun} is pending for ${duration(delay.seconds + delay.grace_seconds)}, and then counts.`,
    earliest && `No winner is named before ${moment(earliest)}: the minimum is ${duration(least)}.`,
  ];
}

/** What a confident choice does not say about the size of its gain. */
function aboutGain(design, arms, { recommendation, selected }) {
  const { difference } = arms.find(({ name }) => name === recommendation) ?? {};
  if (!difference) return null;
  const { epsilon } = design.goal;
  const includesNone = (difference.low ?? 0) <= 0 && (difference.high ?? 0) >= 0;
  if (includesNone && epsilon > 0 && selected === null)
    return `This does not show a gain, only that no other is better by more than ${unitsOf(design.reward).gap(epsilon)}.`;
  const luck = "The size of the gain is an estimate, so plan with the range.";
  if (!includesNone || selected !== null) return luck;
  return `${luck} It may include zero, being more cautious than the test that decided.`;
}

function nextStep(experiment, actions) {
  const { decision, design, serve, id } = experiment;
  if (isEarlierPhase(id)) return null;
  const step = (text, ...buttons) => el("div.next", el("p", text), buttons);
  const offer = (text, action) => button(text, action, "for-admin");
  const serving = steers(design) ? servedNow(experiment) : "";
  if (decision.withdrawn) {
    return step(
      `Do not act on this decision. ${serving}`,
      !decision.archived && offer("Reopen and go on", actions.confirmReopen),
      serving && offer("Roll back", () => actions.chooseServed(design.fallback_arm)),
    );
  }
  if (isTied(decision)) {
    return step(
      "Either will do. Stop and take the one that you prefer, or start again with a larger difference that matters.",
      offer("Stop and choose", actions.confirmStop),
      offer("Start again", actions.duplicate),
    );
  }
  if (!serving || (decision.state === "running" && serve === null)) return null;
  const { goal } = kindsOf(design);
  const [winner, ...others] = hasAnswer(decision) && serve === null ? goal.answer(decision) : [];
  if (!winner || others.length)
    return step(
      serving,
      offer("Change what is served", () => actions.chooseServed()),
    );
  const text =
    winner === goal.reference(design) ? `Keep “${winner}” for everyone` : "Roll out to everyone";
  return step(
    serving,
    offer(text, () => actions.chooseServed(winner)),
  );
}
