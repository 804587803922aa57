// The latest messages of the event stream, each with what it counted for or why it did not.

import { el, patch } from "../common/dom.js";
import { checkbox } from "../common/form.js";
import { exactMoment, quoted } from "../common/format.js";
import { liveFrame } from "../common/live.js";
import { poll } from "../common/poll.js";
import { debounced, renewable } from "../common/signals.js";
import { named, table, tableCard, tag } from "../common/widgets.js";

const LATEST = 25;
const LONGEST_PROPERTIES = 300;

function fate({ fault, uses, detail }, experiment) {
  const own = uses.filter((use) => !experiment || use.experiment === experiment);
  if (fault !== null) return [tag("Left out", "bad"), el("small", named(detail))];
  if (!own.length)
    return el("small", uses.length ? "This experiment does not listen for it." : detail);
  return own.map((use) =>
    el(
      "div",
      use.counts
        ? tag("Counts", "good")
        : use.reason === "waiting"
          ? tag("Waiting")
          : tag("Does not count", "warn"),
      " ",
      named([!experiment && use.experiment, use.metric, use.arm].filter(Boolean).join(" · ")),
      el("small", use.detail),
    ),
  );
}

function properties({ properties: all }) {
  const text = Object.entries(all)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(", ");
  return text
    ? el("small", named(text.slice(0, LONGEST_PROPERTIES)), text.length > LONGEST_PROPERTIES && "…")
    : "–";
}

/** A misspelt name is the commonest reason why nothing counts, so the names that did come are given. */
function absences(expected, seen) {
  const absent = expected.filter((name) => !seen.includes(name));
  const others = seen.filter((name) => !expected.includes(name));
  const instead = others.length
    ? ` These have: ${quoted(others, 12)}. The name must match exactly.`
    : "";
  return (
    absent.length > 0 &&
    el("p.notice", `No event named ${quoted(absent)} has arrived yet.${instead}`)
  );
}

/**
 * With an `experiment`, it lists only that one's messages, and names any of the `expected` events
 * that have never arrived.
 */
export function messagesCard({ experiment, expected = [], signal }) {
  const [results, missing] = [el("div"), el("div.inset.slot")];
  const frame = liveFrame(results);
  const label = "Find a visitor by id";
  const search = el("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 256,
  });
  const everything = experiment && checkbox("Show other events too");
  const columns = [
    [
      "Message",
      ({ event, type, received_at: at }) => [named(event ?? type), el("small", exactMoment(at))],
    ],
    ["Visitor", ({ ids }) => ids.map((id) => el("div", named(id)))],
    ["Properties", properties],
    ["What became of it", (message) => fate(message, experiment)],
  ];
  const renew = renewable(signal);

  function watch() {
    const [unit, isOwn] = [search.value.trim(), everything && !everything.control.checked];
    const query = new URLSearchParams({
      limit: LATEST,
      ...(isOwn && { experiment }),
      ...(unit && { unit }),
    });
    poll([`v1/events?${query}`], {
      signal: renew(),
      interval: 2000,
      onProblem: frame.showProblem,
      onData({ items, next_cursor: next }) {
        const none = unit
          ? "No message bears this id."
          : next
            ? "None of the recent messages is for this experiment."
            : "Nothing has arrived yet.";
        patch(results, items.length ? table(columns, items, "messages") : el("p.blank", none));
        frame.showContent();
      },
    });
  }

  if (expected.length) {
    const settled = new AbortController();
    poll(["v1/events/names"], {
      signal: AbortSignal.any([signal, settled.signal]),
      interval: 5000,
      onProblem: () => patch(missing),
      onData({ items }) {
        patch(
          missing,
          absences(
            expected,
            items.map(({ name }) => name),
          ),
        );
        if (!missing.hasChildNodes()) settled.abort();
      },
    });
  }
  const toolbar = el("div.toolbar", { oninput: debounced(watch, 200, signal) }, search, everything);
  watch();
  return tableCard(
    "What has arrived",
    `The last ${LATEST} messages, newest first.`,
    toolbar,
    missing,
    frame.element,
  );
}
