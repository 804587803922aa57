// What has happened, newest first: leaders, eliminations, cohorts, pauses and the stop.

import { el } from "../common/dom.js";
import { count, counted, moment } from "../common/format.js";
import { card, named } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";

const MOST_EVENTS = 100;
const MOST_NAMES = 3;
const EVENTS = { correction: "Corrected", stop: "Stopped", pause: "Paused", resume: "Resumed" };

export function timelineCard(experiment, history) {
  const { arms, design, created_at: created } = experiment;
  const { method } = kindsOf(design);
  const events = [
    { observations: 0, text: "Created.", detail: moment(created) },
    ...eliminations(arms),
    ...method.events(experiment, history),
    ...history.filter(({ event }) => event in EVENTS).map(recorded),
  ];
  const newest = events.sort((a, b) => a.observations - b.observations).reverse();
  const item = ({ observations, text, detail }) =>
    el("li", el("span.when", count(observations)), el("div", text, detail && el("small", detail)));
  const hidden = newest.length - MOST_EVENTS;
  return card(
    "Timeline",
    `Newest first, by the number of ${method.noun}s at the time.`,
    el(
      "ol.timeline",
      { tabindex: 0, "aria-label": "Events" },
      newest.slice(0, MOST_EVENTS).map(item),
    ),
    hidden > 0 && el("p.hint", `And ${counted(hidden, "earlier event")}.`),
  );
}

function recorded({ event, observations, at, author, note }) {
  const by = author && author !== "anonymous" && [" by ", named(author)];
  return {
    observations,
    text: [EVENTS[event], by, note ? [": ", named(note)] : "."],
    detail: moment(at),
  };
}

function eliminations(arms) {
  const groups = Map.groupBy(
    arms.filter((arm) => arm.eliminated_at !== null),
    (arm) => arm.eliminated_at,
  );
  return [...groups].map(([observations, group]) => {
    const names = group
      .slice(0, MOST_NAMES)
      .map(({ name }, index) => [index > 0 && ", ", el("strong", named(name))]);
    const others = group.length > MOST_NAMES && ` and ${count(group.length - MOST_NAMES)} more`;
    return { observations, text: ["Eliminated ", names, others, "."] };
  });
}
