// Reads what a person has typed. Whatever could mean two things is refused, never guessed at.

export class Unreadable extends Error {}

const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED = /^[-+]?[1-9]\d{0,2}([,\s]\d{3})+(\.\d+)?$/;
const SECONDS = { s: 1, min: 60, h: 3600, d: 86_400, w: 604_800 };
const PERIOD =
  /^(.+?)\s*(?:(s)(?:ec(?:ond)?s?)?|(min)(?:ute)?s?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:eeks?)?)?$/i;

/** Rounds away the error that binary fractions leave, as in 0.7 / 100. */
export const tidy = (value, digits = 14) => Number(value.toPrecision(digits));

function readNumber(typed) {
  const text = typed.trim().replace("−", "-");
  const value = Number(text.replace(/[,\s]/g, ""));
  if ((PLAIN.test(text) || GROUPED.test(text)) && Number.isFinite(value)) return value;
  if (/^[-+]?\d*,\d+$/.test(text)) throw new Unreadable("Write decimals with a point, as in 0.5.");
  if (text.endsWith("%")) throw new Unreadable("This is a plain number, not a percentage.");
  throw new Unreadable("Write a number alone, such as 12.5.");
}

function readCount(text) {
  const value = readNumber(text);
  // In much of the world 15.000 is fifteen thousand.
  if (!Number.isInteger(value) || /\.\d{3}$/.test(text))
    throw new Unreadable("Write a whole number, such as 15000.");
  return value;
}

const readMoney = (text) => readNumber(text.replace(/^\p{Sc}|\p{Sc}$/u, ""));

/** "0.5" and "0.5%" are both 0.005. */
const readPercent = (text) =>
  tidy(readNumber(text.replace(/\s*(%|percent|pp|points?)$/i, "")) / 100);

/** For a share that is seldom below 1%, where a bare 0.3 was probably meant as 30%. */
function readLargePercent(text) {
  const share = readPercent(text);
  if (share > 0 && share < 0.01 && !text.endsWith("%")) {
    const meant = tidy(share * 10_000);
    throw new Unreadable(`Write ${meant} for ${meant}%, or ${text}% if you do mean that little.`);
  }
  return share;
}

/** Gives seconds. A number with no unit is taken as days. */
function readDuration(text) {
  const [, amount, ...units] = text.match(PERIOD);
  if (/[a-z]$/i.test(amount))
    throw new Unreadable("Write a number of days, or such as 36 hours or 2 weeks.");
  return tidy(readNumber(amount) * SECONDS[units.find(Boolean)?.toLowerCase() ?? "d"]);
}

/** A gain as a `share` of today's figure, unless it is an `amount` in points or in money. */
function readGain(text, isRate) {
  if (isRate && /(pp|points?)$/i.test(text))
    return { amount: readPercent(text.replace(/percentage\s*/i, "")) };
  if (!isRate && /\p{Sc}/u.test(text)) return { amount: readMoney(text) };
  return { share: readLargePercent(text) };
}

/** JSON if it is JSON, and otherwise text. */
function readPayload(text) {
  if (/^-?\d{16,}$/.test(text))
    throw new Unreadable("So long a number would lose digits. Put it in quotes.");
  try {
    return JSON.parse(text);
  } catch {
    if (/^[[{"]/.test(text)) throw new Unreadable("This starts like JSON, but is not valid JSON.");
    return text;
  }
}

const splitAt = (mark) => (text) =>
  text
    .split(mark)
    .map((part) => part.trim())
    .filter(Boolean);

export const readLines = splitAt("\n");

/** The ways to type a value: its reader, the unit beside the field, and how to write a limit. */
export const AS = {
  text: { read: (text) => text },
  number: { read: readNumber },
  count: { read: readCount },
  money: { read: readMoney },
  percent: { read: readPercent, unit: "%", write: (share) => `${tidy(share * 100)}%` },
  days: { read: readDuration, unit: "days", write: (time) => `${tidy(time / SECONDS.d)} days` },
  payload: { read: readPayload },
  names: { read: splitAt(",") },
};
AS.largePercent = { ...AS.percent, read: readLargePercent };
AS.inDays = {
  read: (text) => tidy(readDuration(text) / SECONDS.d),
  unit: "days",
  write: (days) => `${days} days`,
};
AS.amountGain = { read: (text) => readGain(text, false), unit: "% of today's" };
AS.rateGain = { ...AS.percent, ...AS.amountGain, read: (text) => readGain(text, true) };
AS.points = { ...AS.percent, unit: "points" };
