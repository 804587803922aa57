// What has happened, newest first: what people did, and what the data showed.

import { Problem, send } from "../common/api.js";
import { el, patch } from "../common/dom.js";
import { counted, moment } from "../common/format.js";
import { toast } from "../common/toast.js";
import { plainly } from "../common/vocabulary.js";
import { button, card, named, pager, tag } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { eventText } from "./events.js";
import { armNames } from "./figures.js";

export const RECENT_EVENTS = 50;
const MOST_NAMES = 3;
const DATA = ["import", "summary", "sync", "correction", "cohort", "backfill"];

export function timelinePanel(actions) {
  const list = el("ol.timeline", { tabindex: 0, "aria-label": "Events" });
  const pages = el("div");
  // The newest page follows the experiment. Each earlier one is read when it is turned to.
  let earlier = [];
  let latest;

  async function turnTo(cursors) {
    try {
      const query = `limit=${RECENT_EVENTS}&cursor=${cursors.at(-1)?.cursor}`;
      if (cursors.length)
        cursors.at(-1).page = await send("GET", `${actions.path}/timeline?${query}`);
      earlier = cursors;
      draw();
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      toast(problem.message);
    }
  }

  function draw() {
    const [experiment, history, newest] = latest;
    const { page = newest, until } = earlier.at(-1) ?? {};
    const { items, next_cursor: cursor } = page;
    const since = cursor === null ? null : items.at(-1).at;
    const isOnPage = ({ time }) =>
      (!since || time >= instant(since)) && (!until || time < instant(until));
    const events = [
      ...found(experiment, history, items).filter(isOnPage),
      ...items.map((event, age) => ({
        ...recorded(event, experiment, history, actions),
        order: -age,
      })),
    ].sort((a, b) => a.time - b.time || a.rank - b.rank || a.order - b.order);
    if (cursor === null) events.unshift({ at: experiment.created_at, text: "Created." });
    patch(list, events.reverse().map(item));
    const turns = {
      previous: earlier.length > 0 && (() => turnTo(earlier.slice(0, -1))),
      next: cursor !== null && (() => turnTo([...earlier, { cursor, until: since }])),
    };
    patch(pages, (turns.previous || turns.next) && pager(`Page ${earlier.length + 1}`, turns));
  }

  const note = el("footer.for-admin", button("Add a note", actions.addNote, "link"));
  return {
    element: card("Timeline", "Newest first.", list, pages, note),
    update(...data) {
      latest = data;
      if (earlier.length && data[2].items[0]?.event === "correction") turnTo(earlier);
      else draw();
    },
  };
}

/** A time in microseconds, since two changes may fall in the same millisecond. */
const instant = (text) =>
  Math.floor(Date.parse(text) / 1000) * 1e6 +
  Math.round(Number(text.match(/\.\d+/)?.[0] ?? 0) * 1e6);

function item({ at, size, text, detail, action }) {
  const when = [at && moment(at), size].filter(Boolean).join(" · ");
  return el(
    "li",
    el("div", el("p", text), detail && el("small", detail), el("small", when)),
    action,
  );
}

function recorded(event, { design }, history, actions) {
  const { at, author, note, observations } = event;
  const [noun, time] = [nounOf(design), instant(at)];
  const isData = DATA.includes(event.event);
  const turn = history.findLast(
    (each) => ["stop", "reopen"].includes(each.event) && instant(each.at) < time,
  );
  const result = history.find((each) => each.event === "correction" && each.at === at);
  const summary = ["stop", "hold"].includes(event.event)
    ? event.summary
    : isData && result?.summary;
  const isUpload = event.event === "import";
  return {
    at,
    time,
    // In one transaction the data come first, then what they showed, and then the stop.
    rank: isData ? 0 : 2,
    size: observations > 0 && counted(observations, noun),
    text: [
      eventText(event, noun),
      author && author !== "anonymous" && [", by ", named(author)],
      note ? [": ", named(note), " "] : ". ",
      isData && turn?.event === "stop" && tag("After the stop", "warn"),
      isUpload && event.void && tag("Void"),
    ],
    detail: summary && plainly(summary, kindsOf(design).goal.words),
    action:
      isUpload &&
      !event.void &&
      button("Void", () => actions.voidUpload(event), "link risky for-admin"),
  };
}

/**
 * The events that the page works out itself: changes of leader, cohorts and eliminations. Most have
 * a count of observations and no time, so each is dated by the first record to reach that count.
 */
function found(experiment, history, items) {
  const { design, decision } = experiment;
  // Each phase counts from 0, so an earlier one's counts say nothing of when these happened.
  const isMark = ({ observations, phase }) => observations !== null && phase === decision.phase;
  const marks = [...history, ...items.filter(isMark)]
    .map(({ at, observations }) => ({ time: instant(at), observations }))
    .sort((a, b) => a.time - b.time);
  const timeOf = (size) => {
    // A correction can lower the count, so it may have been reached more than once.
    const reached = marks.findLast(
      (mark, index) => mark.observations >= size && !(marks[index - 1]?.observations >= size),
    );
    return reached?.time ?? Number.MAX_SAFE_INTEGER;
  };
  const looks = history.filter(({ event }) => ["look", "correction", "stop"].includes(event));
  const events = [...kindsOf(design).method.events(experiment, looks), ...eliminations(experiment)];
  return events.map((event) => ({
    ...event,
    time: event.at ? instant(event.at) : timeOf(event.observations),
    rank: 1,
    order: event.observations,
    size: counted(event.observations, nounOf(design)),
  }));
}

function eliminations({ arms, retired }) {
  const groups = Map.groupBy(
    arms.filter((arm) => arm.eliminated_at !== null && !retired.includes(arm.name)),
    (arm) => arm.eliminated_at,
  );
  return [...groups].map(([observations, group]) => {
    const names = group.map(({ name }) => name);
    return { observations, text: ["Eliminated ", el("strong", armNames(names, MOST_NAMES)), "."] };
  });
}
