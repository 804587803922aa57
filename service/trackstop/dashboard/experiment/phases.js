// The list of an experiment's phases, and the notice on the page of an earlier one.

import { EXPERIMENTS } from "../common/api.js";
import { stateBadge } from "../common/decision.js";
import { el, patch } from "../common/dom.js";
import { count, day, quoted } from "../common/format.js";
import { poll } from "../common/poll.js";
import { named, table, tableCard } from "../common/widgets.js";

const currentId = (id) => id.split("~")[0];

export const earlierPhase = ({ id, decision }) =>
  el(
    "p.notice",
    `This is phase ${decision.phase}, which has ended. `,
    el("a", { href: `#/experiments/${currentId(id)}` }, "Go to the current phase"),
  );

export function phasesCard(shownId, signal) {
  const results = el("div");
  const title = ({ id, number }) =>
    id === shownId
      ? `Phase ${number}`
      : el("a", { href: `#/experiments/${id}` }, `Phase ${number}`);
  const period = ({ started_at: start, ended_at: end }) =>
    end ? `${day(start)} to ${day(end)}` : `Since ${day(start)}`;
  const columns = [
    [
      "Phase",
      (phase) => [
        title(phase),
        el("small", period(phase)),
        phase.note && el("small", named(phase.note)),
      ],
    ],
    ["Variants", ({ arms }) => named(quoted(arms))],
    ["Visitors", ({ decision }) => count(decision.observations)],
    [
      "Result",
      ({ id, decision }) => [
        stateBadge({ id, decision }),
        decision.confident && el("small", named(decision.recommendation)),
      ],
    ],
  ];
  poll([`${EXPERIMENTS}/${currentId(shownId)}/phases`], {
    signal,
    interval: 5000,
    onProblem: (problem) => patch(results, el("p.blank", problem.message)),
    onData: ({ items }) => patch(results, table(columns, items.toReversed())),
  });
  return tableCard(
    "Phases",
    "Each compares its variants afresh, with its own risk of a wrong answer.",
    results,
  );
}
