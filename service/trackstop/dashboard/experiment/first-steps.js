// Until the first request arrives, how to make one.

import { EXPERIMENTS } from "../common/api.js";
import { el } from "../common/dom.js";
import { quoted } from "../common/format.js";
import { storedKey } from "../common/key.js";
import { card } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";

export function firstSteps({ id, decision, design }) {
  if (decision.observations || decision.pending || decision.stop) return null;
  const { goal, method } = kindsOf(design);
  const address = new URL(`${EXPERIMENTS}/${id}`, location.href).href;
  const curl = (route, body) => {
    const key = storedKey() ? ' -H "X-API-Key: $KEY"' : "";
    const json = JSON.stringify(body).replaceAll("'", "'\\''");
    return `curl${key} ${address}/${route} \\\n  -H 'Content-Type: application/json' -d '${json}'`;
  };
  const unit = `${goal.words.unit ?? method.noun}-17`;
  const isEvent = (design.window?.aggregate ?? "once") !== "once";
  const metrics = design.metrics.map(({ name, reward }) => [name, reward.low ?? 0]);
  const outcome = {
    unit,
    id: isEvent ? "order-1" : undefined,
    reward: design.reward.high ?? 1,
    metrics: metrics.length ? Object.fromEntries(metrics) : undefined,
  };
  const measured = design.metrics.filter((each) => each.default_reward === null);
  const exception = measured.length
    ? `, except of ${quoted(measured.map(({ name }) => name))}, which can be sent with no reward`
    : "";
  const steps = [
    `For your developer: ask which ${goal.words.arm.toLowerCase()} to give, then report the outcome.`,
    design.window
      ? `Those who do nothing need no report${exception}.`
      : "Report every outcome, the zeros too.",
    "Or upload a file of outcomes.",
  ];
  return card(
    "Send the first outcome",
    steps.join(" "),
    el(
      "pre",
      { tabindex: 0 },
      `${curl("assignments", { unit, covariate: design.covariate?.low })}\n`,
      curl("observations", outcome),
    ),
  );
}
