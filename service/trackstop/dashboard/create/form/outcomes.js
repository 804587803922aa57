// The fields that say how outcomes arrive, and which events make them.

import { AS_CONDITION } from "../../common/conditions.js";
import {
  aboutEvent,
  aboutProperty,
  EVENT_LIST,
  moneyOf,
  orderEvent,
  PROPERTY_LIST,
} from "./events.js";
import { isFed, isRevenue, usualArrival } from "./usual.js";

const ARRIVALS = {
  events: "My site sends events",
  window: "Only those who convert are reported",
  every: "Every visitor is reported, zeros too",
  files: "I upload files or totals",
};
const ABOUT = {
  events: "Ready-made libraries show the variants and send the events.",
  window: "Your code asks for each variant, and reports.",
  every: "Your code asks for each variant, and reports.",
};

export function arrivalFields({ text, choice }, isLive) {
  const hasAmount = (choices) => isFed(choices) && choices.family !== "bernoulli";
  return [
    choice("How outcomes arrive", "/arrival", ARRIVALS, {
      when: isLive,
      usual: usualArrival,
      hint: ({ arrival }) => ABOUT[arrival],
    }),
    text("Event", "/reward/event", {
      when: isFed,
      list: EVENT_LIST,
      required: "Name the event that counts.",
      placeholder: "Order Completed",
      usual: (choices) => (isRevenue(choices) ? orderEvent() : undefined),
      hint: ({ event }) => aboutEvent(event),
    }),
    text("Property to add up", "/reward/value", {
      when: hasAmount,
      list: PROPERTY_LIST,
      usual: (choices) => moneyOf(choices.event) ?? (isRevenue(choices) ? "revenue" : undefined),
      hint: ({ event, value }) => aboutProperty(event, value),
    }),
    text("Only events where", "/reward/where", {
      as: AS_CONDITION,
      when: isFed,
      placeholder: "All of them",
      hint: "Such as: currency = EUR",
    }),
  ];
}
