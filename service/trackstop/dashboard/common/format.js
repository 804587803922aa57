// Numbers and dates as text. They are in English, to match the sentences that the server writes.

const UNKNOWN = "–";
const style = (options) => new Intl.NumberFormat("en-US", options).format;
const whole = style({ maximumFractionDigits: 0 });
const twoDigits = style({ maximumSignificantDigits: 2, roundingMode: "halfEven" });
const fourDigits = style({ maximumSignificantDigits: 4 });
const minus = (text) => text.replace(/^-/, "−");

export const count = (value) => (value == null ? UNKNOWN : whole(value));
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const roughly = (value) => (value < 1e15 ? twoDigits(value) : value.toExponential(1));
export const compact = style({ notation: "compact", maximumSignificantDigits: 3 });

export function number(value) {
  if (value == null) return UNKNOWN;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return minus(value.toExponential(2));
  return minus(size >= 1000 ? whole(value) : fourDigits(value));
}

/** One decimal, or two significant digits for a share that is below 1%. */
export function percent(share) {
  if (share == null) return UNKNOWN;
  const [value, size] = [share * 100, Math.abs(share * 100)];
  if (size >= 1000 || (size > 0 && size < 1e-4)) return `${number(value)}%`;
  return `${minus(size > 0 && size < 1 ? twoDigits(value) : value.toFixed(1))}%`;
}

/** For a figure that somebody chose, such as a target: 30%, not 30.0%. */
export const plainPercent = (share) => `${number(share * 100)}%`;

export const signed = (format) => (value) => (value > 0 ? "+" : "") + format(value);

const fixed = (decimals) => {
  const format = style({ minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return (value) => (value == null ? UNKNOWN : minus(format(value)));
};
const cents = fixed(2);
const money = (value) => (Math.abs(value) >= 0.1 && Math.abs(value) < 1e6 ? cents : number)(value);

/**
 * Gives a format that writes different values differently: `usual` if it does, and otherwise
 * `finer(decimals)` with the fewest decimals that do, up to `finest`.
 */
function tellingApart(values, usual, finer, finest) {
  const distinct = [...new Set(values.filter((value) => value != null))];
  const separates = (format) => new Set(distinct.map(format)).size === distinct.length;
  let format = usual;
  for (let decimals = 1; decimals <= finest && !separates(format); decimals++)
    format = finer(decimals);
  return format;
}

/** How to write a family's means and their differences, with the digits to tell `means` apart. */
export function unitsOf(reward, means = []) {
  if (reward.family !== "bernoulli") {
    const usual = reward.family === "numeric" || reward.clip ? money : number;
    const mean = tellingApart(means, usual, fixed, 10);
    return { noun: "Mean", mean, plain: number, gap: number, difference: signed(usual) };
  }
  const finer = (decimals) => {
    const format = fixed(decimals);
    return (share) => (share == null ? UNKNOWN : `${format(share * 100)}%`);
  };
  const points = (value) => percent(value).replace("%", "\u00a0pp");
  return {
    noun: "Rate",
    mean: tellingApart(means, percent, finer, 5),
    plain: plainPercent,
    gap: (value) => `${number(value * 100)} percentage point${value === 0.01 ? "" : "s"}`,
    difference: signed(points),
  };
}

export function duration(seconds) {
  const units = { day: 86_400, hour: 3600, minute: 60, second: 1 };
  const [unit, size] = Object.entries(units).find(([, each]) => seconds >= each) ?? ["second", 1];
  return `${number(seconds / size)} ${unit}${seconds === size ? "" : "s"}`;
}

const inWords = new Intl.ListFormat("en-GB");

/** Users' names in a sentence: the first few, and how many more there are. */
export function quoted(names, most = 6) {
  const shown = names.slice(0, most).map((name) => `“${name}”`);
  if (names.length > most) shown.push(`${count(names.length - most)} more`);
  return inWords.format(shown);
}

export function interval({ low, high }, format) {
  if (low == null && high == null) return "no bounds yet";
  return `${low == null ? "−∞" : format(low)} to ${high == null ? "∞" : format(high)}`;
}

const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const moment = (text) => dates.format(new Date(text));
const times = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });
export const exactMoment = (text) => times.format(new Date(text));
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
export const day = (text) => days.format(new Date(text));

export const QUOTED = /((?<!\w)'[^']*'|“[^”]*”)/g;

/** Rewrites the parts of a sentence that are not in quotes, since quoted text is the user's own. */
export const outsideQuotes = (text, rewrite) =>
  text
    .split(QUOTED)
    .map((part, position) => (position % 2 ? part : rewrite(part)))
    .join("");

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
