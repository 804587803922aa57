// The addresses that are told of events, and what became of each message.

import { Problem, request, send, unreachable } from "../common/api.js";
import { keyedBy, randomText } from "../common/creation.js";
import { KEEP_OPEN, openDialog } from "../common/dialog.js";
import { el, patch } from "../common/dom.js";
import { checkbox, field, invalid, required, valueOf } from "../common/form.js";
import { counted, moment, sentence } from "../common/format.js";
import { button, named, table, tag } from "../common/widgets.js";
import { confirmRemoval, listing, prefixField, scopeColumn, secretShown } from "./listing.js";

const MOST_DELIVERIES = 50;
const EVENTS = {
  "experiment.stopped": "An experiment ends",
  "decision.withdrawn": "A decision is withdrawn",
  "warning.raised": "A warning is raised",
  "arm.eliminated": "A variant is eliminated",
  "experiment.reopened": "An experiment is reopened",
  "phase.started": "A new phase starts",
  "dose.changed": "A trial's dose changes",
};
const STATES = { delivered: "good", pending: "warn", failed: "bad" };
const HEALTH = {
  unknown: ["Nothing delivered yet"],
  healthy: ["Healthy", "good"],
  failing: ["Failing", "bad"],
  throttled: ["Slowed down", "warn"],
};
const DISABLED = {
  gone: "Ended by its receiver",
  failing: "Disabled after three days of failures",
};

const eventName = (event) => (event === "webhook.test" ? "A test" : (EVENTS[event] ?? event));
const pathOf = ({ id }) => `v1/webhooks/${id}`;

export const webhooksCard = (signal) =>
  listing({
    title: "Webhooks",
    about: "Have another program told when something needs action.",
    path: "v1/webhooks",
    empty: "No webhook has been added.",
    adding: "Add a webhook",
    add,
    signal,
    columns: [
      ["Address", ({ url, health }) => [named(url), healthTag(health)]],
      ["Told when", ({ events }) => events.map((event) => el("small", eventName(event)))],
      scopeColumn,
      [
        "Actions",
        (hook, refresh) => [
          button("Deliveries", () => showDeliveries(hook), "link"),
          hook.disabled
            ? button("Enable", () => enable(hook, refresh), "link")
            : button("Test", () => sendTest(hook), "link"),
          button("New secret", () => rotate(hook), "link"),
          button("Delete", () => remove(hook, refresh), "link risky"),
        ],
      ],
    ],
  });

function healthTag({ status, disabled_reason: reason, failures, failing_since: since }) {
  return [
    status === "disabled" ? tag(DISABLED[reason], "bad") : tag(...HEALTH[status]),
    since && el("small", `${counted(failures, "failed attempt")} in a row, since ${moment(since)}`),
  ];
}

function add(refresh) {
  const token = randomText(16);
  const boxes = Object.entries(EVENTS).map(([value, text]) =>
    checkbox(text, { value, checked: true }),
  );
  const events = el("fieldset.choices", el("legend", "Told when"), boxes);
  openDialog({
    title: "Add a webhook",
    action: "Add it",
    mustBeSeen: true,
    content: [
      field("Address", {
        name: "url",
        pointer: "/url",
        placeholder: "https://",
        spellcheck: "false",
      }),
      events,
      prefixField(),
    ],
    async onSubmit({ url, prefix }) {
      const chosen = [...events.querySelectorAll(":checked")].map((box) => box.value);
      const body = { url: required(url), events: chosen, prefix: valueOf(prefix) };
      if (/\s/.test(body.url)) throw invalid("/url", "An address has no spaces.");
      if (!chosen.length) throw new Problem(422, { detail: "Choose at least one event." });
      const headers = keyedBy(token, body);
      const response = await request("v1/webhooks", { method: "POST", body, headers }).finally(
        refresh,
      );
      const { secret } = await response.json().catch(unreachable);
      return secretShown("Added. The receiver checks each message's signature with this.", secret);
    },
  });
}

function showDeliveries(hook) {
  const results = el("div");
  const result = ({ state, attempts, status, error }) => [
    tag(sentence(state), STATES[state]),
    el("small", [counted(attempts, "attempt"), error ?? status].filter(Boolean).join(": ")),
  ];
  const columns = [
    ["Event", (each) => [eventName(each.event), el("small", moment(each.created_at))]],
    ["Experiment", ({ experiment }) => named(experiment)],
    ["Result", result],
  ];
  const dialog = openDialog({
    title: "Deliveries",
    action: "Refresh",
    back: "Close",
    content: [el("p", `The last ${MOST_DELIVERIES}, to `, named(hook.url)), results],
    async onSubmit(_, closed) {
      const path = `${pathOf(hook)}/deliveries?limit=${MOST_DELIVERIES}`;
      const { items } = await send("GET", path, null, closed);
      patch(
        results,
        items.length ? table(columns, items) : el("p.blank", "Nothing has been sent."),
      );
      return KEEP_OPEN;
    },
  });
  dialog.querySelector("form").requestSubmit();
}

function sendTest(hook) {
  openDialog({
    title: "Send a test message?",
    action: "Send it",
    content: el("p", "One signed message of the type webhook.test goes to ", named(hook.url)),
    async onSubmit() {
      await send("POST", `${pathOf(hook)}/test`);
      return el("p.headline", "It is on its way. Deliveries shows what became of it.");
    },
  });
}

function enable(hook, refresh) {
  openDialog({
    title: "Enable this webhook?",
    action: "Enable it",
    content: el("p", "It is told of new events again, but not of those that it has missed."),
    async onSubmit() {
      await send("POST", `${pathOf(hook)}/enable`).finally(refresh);
    },
  });
}

function rotate(hook) {
  const token = randomText(16);
  openDialog({
    title: "Make a new secret?",
    action: "Make it",
    mustBeSeen: true,
    content: el("p", "For 24 hours, each message is signed with both the old and the new secret."),
    async onSubmit() {
      const options = { method: "POST", body: {}, headers: keyedBy(token, {}) };
      const response = await request(`${pathOf(hook)}/rotate`, options);
      const { secret } = await response.json().catch(unreachable);
      return secretShown("Give this to the receiver within 24 hours.", secret);
    },
  });
}

function remove(hook, refresh) {
  confirmRemoval({
    title: "Delete this webhook?",
    action: "Delete it",
    about: `${hook.url} is told nothing more, not even what is still waiting.`,
    path: pathOf(hook),
    refresh,
  });
}
