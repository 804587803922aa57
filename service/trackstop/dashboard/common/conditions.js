// Conditions on a visitor's attributes or an event's properties, as typed and in words.

import { Unreadable } from "./typed.js";

const COMPARISONS = { ">=": "$gte", "<=": "$lte", ">": "$gt", "<": "$lt" };
const WORDS = {
  $eq: "is",
  $ne: "is not",
  $in: "is",
  $nin: "is not",
  $gte: "is at least",
  $lte: "is at most",
  $gt: "is above",
  $lt: "is below",
};
const HOW = "Write it as country = DE, AT; age >= 18, or as a condition in JSON.";
const either = new Intl.ListFormat("en-GB", { type: "disjunction" });

/** Splits at each `mark` that is outside double quotes. */
const parts = (text, mark) =>
  (text.match(new RegExp(`(?:"[^"]*"|[^${mark}])+`, "g")) ?? [])
    .map((part) => part.trim())
    .filter(Boolean);

/** A number, true or false, or else text. A code such as 01234 stays text, as does "18". */
function valueIn(text) {
  if (/^"[^"]*"$/.test(text)) return text.slice(1, -1);
  if (text === "true" || text === "false") return text === "true";
  if (/[=<>"']|\s(and|or)\s/i.test(text))
    throw new Unreadable(`${HOW} Put other text in double quotes.`);
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
}

function testIn(sign, values) {
  if (sign in COMPARISONS) {
    if (values.length > 1 || typeof values[0] !== "number")
      throw new Unreadable(`After ${sign}, write one plain number.`);
    return { [COMPARISONS[sign]]: values[0] };
  }
  const [one, several] = sign === "!=" ? ["$ne", "$nin"] : ["$eq", "$in"];
  return values.length > 1 ? { [several]: values } : { [one]: values[0] };
}

export function readCondition(text) {
  if (text.startsWith("{")) {
    try {
      return JSON.parse(text);
    } catch {
      throw new Unreadable("This starts like JSON, but is not valid JSON.");
    }
  }
  const tests = new Map();
  for (const clause of parts(text, ";")) {
    const [, name, sign, rest = ""] = clause.match(/^([^\s=!<>]+)\s*(!=|>=|<=|==?|>|<)(.*)$/) ?? [];
    const values = parts(rest, ",").map(valueIn);
    if (!values.length) throw new Unreadable(HOW);
    const test = testIn(sign, values);
    if (Object.keys(test)[0] in (tests.get(name) ?? {}))
      throw new Unreadable(`List the values of “${name}” together, with commas between.`);
    tests.set(name, { ...tests.get(name), ...test });
  }
  if (!tests.size) throw new Unreadable(HOW);
  return Object.fromEntries(tests);
}

/** Text is in quotes and a number is not, since the one never matches the other. */
export function conditionInWords(condition) {
  const isPlain = (value) => value === null || typeof value !== "object";
  const shown = (value) => (typeof value === "string" ? `“${value}”` : String(value));
  const tests = Object.entries(condition).flatMap(([name, test]) =>
    Object.entries(isPlain(test) ? { $eq: test } : test).map(([sign, value]) => [
      name,
      sign,
      [value].flat(),
    ]),
  );
  const isSimple = ([, sign, values]) =>
    Object.hasOwn(WORDS, sign) && values.length && values.every(isPlain);
  if (!tests.length || !tests.every(isSimple)) return JSON.stringify(condition);
  return tests
    .map(([name, sign, values]) => `${name} ${WORDS[sign]} ${either.format(values.map(shown))}`)
    .join(", and ");
}

export const AS_CONDITION = { read: readCondition };
