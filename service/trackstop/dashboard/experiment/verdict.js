// What to do now, and what to beware of.

import { EXPERIMENTS } from "../common/api.js";
import { progressBar } from "../common/decision.js";
import { el } from "../common/dom.js";
import { storedKey } from "../common/key.js";
import { card, facts } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";

export function verdict(experiment) {
  const { decision, design } = experiment;
  const { goal, method } = kindsOf(design);
  return el(
    "section.card.verdict",
    { class: decision.confident && "decided", "aria-label": "Verdict" },
    el("p.sentence", decision.summary),
    progressBar(decision),
    facts("dl.figures", method.figures(experiment, goal)),
    // The sentence changes every second, so a screen reader is interrupted only by the last one.
    el("p.unseen", { role: "status" }, decision.stop && "The experiment has stopped."),
  );
}

export function warnings({ decision }) {
  return decision.warnings.map(({ message }) => el("p.notice", el("strong", "Warning. "), message));
}

/** Until the first request arrives, how to make one. */
export function firstSteps({ id, decision, design }) {
  if (decision.observations || decision.pending || decision.stop) return null;
  const address = new URL(`${EXPERIMENTS}/${id}`, location.href).href;
  const curl = `curl${storedKey() ? ' -H "X-API-Key: $KEY"' : ""}`;
  const body = `{"assignment_id": "ID", "reward": ${design.reward.high ?? 1}}`;
  return card(
    "Send the first outcome",
    "Ask which arm to serve, then post its reward with the id that you were given. Or upload a file of outcomes.",
    el(
      "pre",
      { tabindex: 0 },
      `${curl} -X POST ${address}/assignments\n`,
      `${curl} ${address}/observations \\\n  -H 'Content-Type: application/json' -d '${body}'`,
    ),
  );
}
