// Each warning, with a button for every answer that would settle it.

import { el } from "../common/dom.js";
import { HOLDING, plainly } from "../common/vocabulary.js";
import { button } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";

// The dialog for a split has a field for each arm.
const MOST_SHARES = 20;

export function warnings({ decision, design, accept }, actions) {
  const { words } = kindsOf(design).goal;
  // Of all stops, only one at the budget is judged again after an answer.
  const takesAnswers = !decision.archived && (!decision.stop || decision.reason === "budget");
  const offer = (text, action) => button(text, action, "for-admin");

  function offers(warning) {
    const { code, fixes = [] } = warning;
    if (accept.includes(code)) return [offer("Heed it again", () => actions.confirmHeed(warning))];
    const takesSplit = code === "sample_ratio_mismatch" && design.arms.length <= MOST_SHARES;
    const mayOverrule =
      (decision.held || decision.stop) &&
      HOLDING.includes(code) &&
      !fixes.some(({ patch }) => "accept" in patch);
    return [
      ...fixes.map((fix) => offer(plainly(fix.label, words), () => actions.confirmFix(fix))),
      takesSplit && offer("The split was meant to be uneven", actions.declareSplit),
      mayOverrule && button("Accept", () => actions.confirmAccept(warning), "link risky for-admin"),
    ].filter(Boolean);
  }

  return decision.warnings.map((warning) => {
    const buttons = takesAnswers ? offers(warning) : [];
    const kind = takesAnswers && warning.fixes?.length ? "Question. " : "Warning. ";
    const heading = accept.includes(warning.code) ? "Accepted warning. " : kind;
    return el(
      "div.notice",
      el("p", el("strong", heading), plainly(warning.message, words)),
      buttons.length > 0 && el("div.answers", buttons),
    );
  });
}
