// The latest requests of a program that asks and reports, and whether each has counted.

import { el, patch } from "../common/dom.js";
import { count, counted, exactMoment, number } from "../common/format.js";
import { liveFrame } from "../common/live.js";
import { poll } from "../common/poll.js";
import { plainly } from "../common/vocabulary.js";
import { named, table, tableCard, tag } from "../common/widgets.js";
import { pendingNow } from "../experiment/figures.js";
import { kindsOf, nounOf } from "../kinds/registry.js";

const LATEST = 20;
// The warnings and the timeline's note that tell of refused posts.
const OF_REFUSALS = ["outcomes_refused", "missing_outcomes"];
const FIRST_REFUSAL = "The first outcome that named only its arm was refused.";

function fate({ void: isVoid, pending, reward }, { window: delay }) {
  if (isVoid) return [tag("Not counted", "warn"), el("small", "It was voided.")];
  if (!pending) return tag("Counted", "good");
  const why = delay
    ? `It counts when its time to convert is over${reward === null ? `, as ${number(delay.default_reward)} if nothing comes` : ""}.`
    : "No outcome has counted yet.";
  return [tag("Pending"), el("small", why)];
}

const refusedPosts = ({ refused }) =>
  refused > 0 && el("div", tag(`${counted(refused, "post")} refused`, "bad"));

function refusals({ decision, design }, timeline) {
  const first = timeline.items.find(
    ({ note, phase }) => note === FIRST_REFUSAL && phase === decision.phase,
  );
  return [
    first && `An outcome with no visitor's id was refused on ${exactMoment(first.at)}.`,
    ...decision.warnings
      .filter(({ code }) => OF_REFUSALS.includes(code))
      .map(({ message }) => plainly(message, kindsOf(design).goal.words)),
  ].map((text) => text && el("p.notice", text));
}

export function arrivalsPanel(path, design, signal) {
  const [results, totals, refused] = [el("div"), el("p.inset"), el("div.inset.slot")];
  const frame = liveFrame(results);
  const values = ({ reward, metrics }) => [
    number(reward),
    Object.entries(metrics).map(([name, value]) => el("small", named(`${name} ${number(value)}`))),
  ];
  const columns = [
    ["Id", ({ unit, id, at }) => [named(unit ?? id), el("small", exactMoment(at))]],
    [kindsOf(design).goal.words.arm, ({ arm }) => named(arm)],
    ["Outcome", values],
    ["What became of it", (each) => [fate(each, design), refusedPosts(each)]],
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
  const element = tableCard("What has arrived", about, totals, refused, frame.element);
  return {
    element,
    update(experiment, _, timeline) {
      patch(refused, refusals(experiment, timeline));
      const size = experiment.arms.reduce((sum, arm) => sum + arm.observations, 0);
      const pending = count(pendingNow(experiment));
      patch(totals, `${counted(size, nounOf(design))} counted, and ${pending} pending.`);
    },
  };
}
