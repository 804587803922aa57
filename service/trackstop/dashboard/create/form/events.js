// The events that the server has seen, as suggestions for the form.

import { Problem, send } from "../../common/api.js";
import { el, patch } from "../../common/dom.js";
import { number, quoted } from "../../common/format.js";

const MONEY = ["revenue", "total", "value", "amount", "price"];

let seen = [];

export const EVENT_LIST = "event-names";
export const PROPERTY_LIST = "event-properties";

/** The lists that the fields offer. `onLoad` is called once they are filled. */
export function eventSuggestions(onLoad, signal) {
  const [names, properties] = [EVENT_LIST, PROPERTY_LIST].map((id) => el("datalist", { id }));
  const options = (values) => [...new Set(values)].map((value) => el("option", { value }));
  async function load() {
    try {
      ({ items: seen } = await send("GET", "v1/events/names", null, signal));
    } catch (problem) {
      // The form works without suggestions.
      if (problem instanceof Problem) return;
      throw problem;
    }
    patch(names, options(seen.map(({ name }) => name)));
    patch(properties, options(seen.flatMap((event) => event.properties.map(({ name }) => name))));
    if (seen.length) onLoad();
  }
  addEventListener("keychange", load, { signal });
  load();
  return [names, properties];
}

export const hasSeenEvents = () => seen.length > 0;

const eventNamed = (typed = "") => seen.find(({ name }) => name === typed.trim());

export function moneyOf(event) {
  const names = eventNamed(event)?.properties.map(({ name }) => name) ?? [];
  return MONEY.find((name) => names.includes(name));
}

/** The name of the event that carries an order's amount, if exactly one event does. */
export function orderEvent() {
  const orders = seen.filter(({ name }) => moneyOf(name) && !/refund|cancel|return/i.test(name));
  return orders.length === 1 ? orders[0].name : undefined;
}

/**
 * What is known of an event's property: the `largest` total of one visitor, and a `suggested_cap`.
 */
export const pastAmounts = ({ event, value = "" }) =>
  eventNamed(event)?.properties.find(({ name }) => name === value.trim());

export function aboutEvent(typed = "") {
  if (eventNamed(typed)) return "It has been arriving.";
  if (!typed.trim() || !seen.length) return "Exactly as your site sends it.";
  return `None has arrived under this name. These have: ${quoted(seen.map(({ name }) => name))}.`;
}

export function aboutProperty(event, typed = "") {
  if (!typed.trim()) return "If empty, the events are counted.";
  if (!eventNamed(event)) return "The amount in each event.";
  const past = pastAmounts({ event, value: typed });
  return past
    ? `The most from one visitor so far is ${number(past.largest)}.`
    : "No recent event has a number under this name.";
}
