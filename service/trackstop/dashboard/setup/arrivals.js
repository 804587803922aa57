// The latest requests of a program that asks and reports, and whether each has counted.

import { el, patch } from "../common/dom.js";
import { count, counted, exactMoment, number } from "../common/format.js";
import { liveFrame } from "../common/live.js";
import { poll } from "../common/poll.js";
import { card, named, table, tag } from "../common/widgets.js";
import { pendingNow } from "../experiment/figures.js";
import { kindsOf, nounOf } from "../kinds/registry.js";

const LATEST = 20;

function fate({ void: isVoid, pending, reward }, { window: delay }) {
  if (isVoid) return [tag("Not counted", "warn"), el("small", "It was voided.")];
  if (!pending) return tag("Counted", "good");
  const why = delay
    ? `It counts when its time to convert is over${reward === null ? `, as ${number(delay.default_reward)} if nothing comes` : ""}.`
    : "No outcome has been reported.";
  return [tag("Pending"), el("small", why)];
}

export function arrivalsPanel(path, design, signal) {
  const [results, totals] = [el("div"), el("p.inset")];
  const frame = liveFrame(results);
  const values = ({ reward, metrics }) => [
    number(reward),
    Object.entries(metrics).map(([name, value]) => el("small", named(`${name} ${number(value)}`))),
  ];
  const columns = [
    ["Id", ({ unit, id, at }) => [named(unit ?? id), el("small", exactMoment(at))]],
    [kindsOf(design).goal.words.arm, ({ arm }) => named(arm)],
    ["Outcome", values],
    ["What became of it", (each) => fate(each, design)],
  ];
  poll([`${path}/assignments?latest=true&limit=${LATEST}`], {
    signal,
    onProblem: frame.showProblem,
    onData({ items }) {
      patch(
        results,
        items.length ? table(columns, items) : el("p.blank", "Nobody has been enrolled yet."),
      );
      frame.showContent();
    },
  });
  const about = `The last ${LATEST} who were enrolled. A request that is refused says why in its own answer.`;
  const element = card("What has arrived", about, totals, frame.element);
  element.classList.add("flush");
  return {
    element,
    update(experiment) {
      const size = experiment.arms.reduce((sum, arm) => sum + arm.observations, 0);
      const pending = count(pendingNow(experiment));
      patch(totals, `${counted(size, nounOf(design))} counted, and ${pending} pending.`);
    },
  };
}
