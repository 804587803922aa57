// Asks the server for a plan after each change to the form, and shows it.

import { Problem, send } from "../common/api.js";
import { el, patch } from "../common/dom.js";
import { clearErrors, markedFields, showErrors } from "../common/form.js";
import { quoted } from "../common/format.js";
import { askForKey } from "../common/key-dialog.js";
import { debounced, renewable } from "../common/signals.js";
import { button } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";
import { estimate, withoutPlan } from "./estimate.js";
import { Incomplete, labelsOf } from "./reading.js";
import { scenarioOf } from "./scenario.js";

/** `read` gives the form's design and guesses. */
export function forecaster(form, read, signal) {
  const element = el("div.forecast", { "aria-live": "polite" });
  const soon = debounced(replan, 250, signal);
  const renew = renewable(signal);

  /** The estimate's `content`, and its `cautions`. */
  async function plan({ design, guesses }, attempt) {
    if (design.space) return withoutPlan(design);
    const asksBuyers = !form.elements.buyers.closest("[hidden]");
    const { words, ...scenario } = scenarioOf(design, guesses, { asksBuyers });
    const ask = (means) => send("POST", "v1/plans", { design, ...scenario, means }, attempt);
    const isDerived = !guesses.means && kindsOf(design).goal.compares;
    // Most tests find no difference, and that is when they take longest.
    const level =
      isDerived && design.baseline !== undefined && ask(scenario.means.map(() => design.baseline));
    try {
      const [hoped, tied] = await Promise.all([ask(scenario.means), level]);
      return estimate({ plan: hoped, tied, design, traffic: guesses.traffic, words });
    } catch (problem) {
      for (const error of problem.errors ?? []) {
        error.pointer = error.pointer.replace(/^\/design/, "");
        // The page derived these means from the hoped-for gain, so that field takes the blame.
        if (isDerived && error.pointer.startsWith("/means")) {
          error.pointer = "/expected_effect";
          error.detail = `With this gain, the better mean ${error.detail}`;
          error.isOfGuess = true;
        }
      }
      throw problem;
    }
  }

  async function replan() {
    const attempt = renew();
    let content;
    try {
      ({ content } = await plan(read({ draft: true }), attempt));
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      if (!attempt.aborted) content = excuse(problem);
    }
    if (attempt.aborted) return;
    patch(element, content);
    element.ariaBusy = null;
  }

  function excuse(problem) {
    if (problem.needsKey)
      return [el("p.hint", "The estimate needs an API key."), button("Enter a key", askForKey)];
    if (problem instanceof Incomplete)
      return el("p.hint", `Fill in ${quoted(labelsOf(form, problem))} to see an estimate.`);
    const unplaced = showErrors(form, problem);
    return el(
      "p.notice",
      unplaced || `Correct ${markedFields(form).join(", ")} to see an estimate.`,
    );
  }

  addEventListener("keychange", replan, { signal });
  return {
    element,
    plan,
    /**
     * Clears the errors, since the change may have cured them. The next plan brings back the rest.
     */
    changed() {
      renew();
      clearErrors(form);
      element.ariaBusy = "true";
      soon();
    },
    replan,
  };
}
