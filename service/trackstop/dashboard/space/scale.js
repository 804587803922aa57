// Where a parameter's values lie along an axis, as shares from 0 to 1.

import { number } from "../common/format.js";

const LONGEST_LABEL = 12;

/** A value that somebody could have typed, such as a price, is never rounded. */
export function valueText(value) {
  const isTyped = typeof value !== "number" || Number(value.toPrecision(10)) === value;
  return isTyped ? String(value) : number(value);
}

/** `place` gives a value's share of the axis, and `ticks(room)` about that many values to label. */
export function scaleOf({ low, high, log, choices }) {
  if (choices) {
    return {
      place: (value) => (choices.indexOf(value) + 0.5) / choices.length,
      ticks: (room) => choices.filter((_, index) => index % Math.ceil(choices.length / room) === 0),
    };
  }
  const warp = log ? Math.log10 : (value) => value;
  const [from, to] = [warp(low), warp(high)];
  return {
    place: (value) => (warp(value) - from) / (to - from),
    ticks(room) {
      if (!log || to - from < 0.7) return roundValues(low, high, room);
      if (to - from < 2) {
        const powers = [0, 1, 2].map((more) => Math.floor(from) + more);
        const values = powers.flatMap((power) => [1, 2, 5].map((n) => Number(`${n}e${power}`)));
        return values.filter((value) => value >= low && value <= high);
      }
      return roundValues(from, to, Math.min(room, to - from)).map((power) => Number(`1e${power}`));
    },
  };
}

/** At most about `room` multiples of 1, 2 or 5 times a power of ten. */
export function roundValues(low, high, room) {
  const least = (high - low) / room;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= least);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(14)));
}

export function tickText(value) {
  const text = String(value).replace(/^-/, "−");
  return text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;
}
