// Each warning, with a button for every answer that would settle it.

import { isEarlierPhase } from "../common/decision.js";
import { el } from "../common/dom.js";
import { quoted } from "../common/format.js";
import { HOLDING, plainly } from "../common/vocabulary.js";
import { button } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";
import { seriesOf } from "./sources.js";

// The dialog for a split has a field for each arm, so it is offered only up to this many arms.
const MOST_SHARES = 20;

/** The warnings whose cause may show among the messages and posts on the set-up page. */
const ABOUT_ARRIVALS = [
  "missing_outcomes",
  "outcomes_refused",
  "reward_never_posted",
  "sample_ratio_mismatch",
];

/** The server's message covers every missing outcome, and does not say how events cause one. */
function aboutAmounts({ code }, design) {
  const names = new Set(seriesOf(design).flatMap(({ reward }) => reward.value ?? []));
  if (code !== "missing_outcomes" || !names.size) return null;
  return el(
    "p",
    `An event cannot be read if it has no number in ${quoted([...names])}, or is in a second currency. In a new phase, add up a converted amount. If no variant changes the currency, you can instead choose one under “Only events where”.`,
  );
}

export function warnings({ id, decision, design, accept }, actions) {
  const { words, live } = kindsOf(design).goal;
  // Of all stops, only one at the budget is judged again after an answer.
  const takesAnswers =
    !decision.archived && !isEarlierPhase(id) && (!decision.stop || decision.reason === "budget");
  const offer = (text, action) => button(text, action, "for-admin");

  function offers(warning) {
    const { code, message, fixes = [] } = warning;
    if (accept.includes(code)) return [offer("Heed it again", () => actions.confirmHeed(warning))];
    // Exposures are checked against the server's own weights, which no declared split changes.
    const takesSplit = /\bas split\b/.test(message) && design.arms.length <= MOST_SHARES;
    const mayOverrule =
      (decision.held || decision.stop) &&
      HOLDING.includes(code) &&
      !fixes.some(({ patch }) => "accept" in patch);
    return [
      ...fixes.map((fix) => offer(plainly(fix.label, words), () => actions.confirmFix(fix))),
      takesSplit && offer("The split was meant to be uneven", actions.declareSplit),
      mayOverrule && button("Accept", () => actions.confirmAccept(warning), "link risky for-admin"),
      live &&
        ABOUT_ARRIVALS.includes(code) &&
        el("a", { href: `#/experiments/${id}/setup` }, "See what has arrived"),
    ].filter(Boolean);
  }

  return decision.warnings.map((warning) => {
    const buttons = takesAnswers ? offers(warning) : [];
    const kind = takesAnswers && warning.fixes?.length ? "Question. " : "Warning. ";
    const heading = accept.includes(warning.code) ? "Accepted warning. " : kind;
    return el(
      "div.notice",
      el("p", el("strong", heading), plainly(warning.message, words)),
      aboutAmounts(warning, design),
      buttons.length > 0 && el("div.answers", buttons),
    );
  });
}
