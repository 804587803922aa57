// A trial's dates. A day that somebody typed is the same day in every time zone.
//
// The API stores moments. A bare date is stored as midnight or noon in UTC, so such a moment is
// shown by its day in UTC. Any other is a real time, and is shown by the reader's own calendar.

import { field, invalid } from "../common/form.js";

const HALF_DAY = 43_200_000;

function zoneOf(moment) {
  return Date.parse(moment) % HALF_DAY === 0 ? "UTC" : undefined;
}

export const trialDay = (moment) =>
  new Date(moment).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: zoneOf(moment) });

/** A moment's day in the form that a date field holds, such as 2026-03-02. */
export const dayValue = (moment = new Date().toJSON()) =>
  new Date(moment).toLocaleDateString("en-CA", { timeZone: zoneOf(moment) });

export const dayField = (label, name, pointer, more) =>
  field(label, { name, pointer, type: "date", max: dayValue(), ...more });

/** The moment that a date field stands for: now for today, and otherwise within that day. */
export function momentOf(control) {
  if (!control) return undefined;
  const { pointer } = control.closest(".field").dataset;
  if (control.validity.badInput) throw invalid(pointer, "This is not a whole date.");
  if (!control.value) return undefined;
  if (control.validity.rangeOverflow) throw invalid(pointer, "This day has not come yet.");
  if (control.value === dayValue()) return new Date().toJSON();
  const noon = Date.parse(`${control.value}T12:00Z`);
  return new Date(noon <= Date.now() ? noon : noon - HALF_DAY).toJSON();
}

/**
 * Like `momentOf`, for a toxicity. One on the first day is never put before the patient's start.
 */
export function onsetOf(control, start) {
  const moment = momentOf(control);
  if (!moment || !start) return moment;
  if (control.value < dayValue(start)) {
    const { pointer } = control.closest(".field").dataset;
    throw invalid(pointer, `Treatment started later, on ${trialDay(start)}.`);
  }
  return Date.parse(moment) < Date.parse(start) ? start : moment;
}
