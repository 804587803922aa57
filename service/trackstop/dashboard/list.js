// The list of experiments. Its search, filter, order and page are kept in the address.

import { leaderOf, progressBar, stateBadge } from "./common/decision.js";
import { el, patch, setTitle } from "./common/dom.js";
import { count, day, sentence } from "./common/format.js";
import { liveFrame } from "./common/live.js";
import { poll } from "./common/poll.js";
import { debounced, renewable } from "./common/signals.js";
import { inThisTab } from "./common/storage.js";
import { inWords, plainly } from "./common/vocabulary.js";
import { emptyState, menu, named, pager, table, tag } from "./common/widgets.js";

const PAGE_SIZE = 25;
const STATES = { "": "Any state", running: "Running", paused: "Paused", stopped: "Stopped" };
const ORDERS = {
  "": "Needing action first",
  newest: "Newest first",
  oldest: "Oldest first",
  name: "By name",
  observations: "Largest first",
};
const STATUSES = {
  "": "All",
  withdrawn: "Withdrawn",
  no_dose: "No dose",
  held: "Held",
  spent: "Budget spent",
  tied: "Tied",
  warned: "Warned",
  decided: "Decided",
  completed: "Completed",
};
// These are offered only while some experiment has them.
const RARE = ["no_dose", "spent", "completed"];
const MOST_WARNINGS = 3;

export function listPage(query, signal) {
  setTitle("Experiments");
  const search = el("input", {
    type: "search",
    value: query.get("q"),
    maxlength: 256,
    placeholder: "Search experiments",
    "aria-label": "Search experiments",
    oninput: debounced(() => load(1), 200, signal),
  });
  const choice = (label, name, choices) =>
    menu(label, Object.entries(choices), { value: query.get(name), onchange: () => load(1) });
  const [state, sort] = [choice("State", "state", STATES), choice("Order", "sort", ORDERS)];
  const [chips, results] = [el("div.chips", { role: "group", "aria-label": "Status" }), el("div")];
  const frame = liveFrame(el("div", chips, results));
  let status = Object.hasOwn(STATUSES, query.get("status")) ? query.get("status") : "";
  const renew = renewable(signal);

  function load(page) {
    const words = search.value.trim();
    const filter = { state: state.value, status, sort: sort.value };
    const address = `#/?${given({ q: words, ...filter, page: page > 1 && page })}`.replace(
      /\?$/,
      "",
    );
    history.replaceState(null, "", address);
    inThisTab.set("list", address);
    const start = (page - 1) * PAGE_SIZE;
    poll([`v1/overview?${given({ words, ...filter, limit: PAGE_SIZE, cursor: start })}`], {
      signal: renew(),
      onProblem: frame.showProblem,
      onData({ items, next_cursor: next, total, counts }) {
        const size = counts[status] ?? total;
        if (!items.length && page > 1) return load(Math.ceil(size / PAGE_SIZE) || 1);
        const turns = {
          previous: page > 1 && (() => load(page - 1)),
          next: next !== null && (() => load(page + 1)),
        };
        const position = `${count(start + 1)}–${count(start + items.length)} of ${count(size)}`;
        const pages = size > PAGE_SIZE && pager(position, turns);
        const isFiltered = words || state.value || status;
        patch(
          chips,
          (total > 0 || status) &&
            Object.keys(STATUSES)
              .filter((each) => !RARE.includes(each) || counts[each] > 0 || each === status)
              .map((each) => chip(each, counts[each] ?? total)),
        );
        const rows = el("div.card.flush", table(COLUMNS, items, "experiments"), pages);
        patch(results, items.length ? rows : nothing(isFiltered));
        frame.showContent();
      },
    });
  }

  function chip(value, size) {
    const onclick = () => {
      status = value;
      load(1);
    };
    const attributes = { type: "button", "aria-pressed": String(value === status), onclick };
    const kind = size > 0 && value;
    return el(
      "button",
      { ...attributes, class: kind },
      `${STATUSES[value]} `,
      el("b", count(size)),
    );
  }

  load(/^[1-9]\d{0,5}$/.test(query.get("page")) ? Number(query.get("page")) : 1);
  return el(
    "div",
    el("header.page-head", el("h1", "Experiments"), newButton("New experiment")),
    el("div.toolbar", { role: "search" }, search, state, sort),
    frame.element,
  );
}

const given = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
const newButton = (text) => el("a.button.primary.for-admin", { href: "#/new" }, text);

function nothing(isFiltered) {
  if (isFiltered) return emptyState("Nothing matches", "Try other words, or another filter.");
  const text =
    "Name the variants that you want to compare. trackstop says which to show next, and when you have seen enough to choose.";
  return emptyState("No experiments yet", text, newButton("Create the first one"));
}

function heading({ id, name, created_at: created, decision: { archived, warnings, summary } }) {
  return [
    el("a", { href: `#/experiments/${id}` }, named(name?.trim() || id)),
    archived && tag("Archived"),
    warnings.slice(0, MOST_WARNINGS).map(({ code }) => tag(sentence(inWords(code)), "warn")),
    warnings.length > MOST_WARNINGS && tag(`${warnings.length - MOST_WARNINGS} more`, "warn"),
    el("small", el("code", id), ` · created ${day(created)}`),
    el("small", plainly(summary)),
  ];
}

function leader({ decision }) {
  const name = decision.withdrawn || decision.held ? null : leaderOf(decision);
  return name === null ? "–" : named(name);
}

const COLUMNS = [
  ["Experiment", heading],
  ["State", stateBadge],
  ["Leader", leader],
  ["Outcomes", ({ decision }) => count(decision.observations), "figure"],
  ["Progress", ({ decision }) => progressBar(decision) ?? "–"],
];
