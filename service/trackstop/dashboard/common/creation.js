// Creates an experiment exactly once. An id that is in use is refused, even for the same design.

import { Problem, request } from "./api.js";
import { currentCaller } from "./caller.js";
import { invalid } from "./form.js";

const ID_IN_USE = "Another experiment has this id. Choose a different one.";

export const randomText = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

/** An id made from a name, within the key's prefix. `spare` is for a name with no Latin letters. */
export function idFor(name, spare) {
  const [prefix, id] = [currentCaller()?.prefix ?? "", slug(name) || spare];
  return id.startsWith(prefix) ? id : prefix + id;
}

const slug = (name) =>
  name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 60)
    .replace(/^-|-$/g, "");

export function checkId(id) {
  const prefix = currentCaller()?.prefix ?? "";
  if (!(id ?? "").startsWith(prefix))
    throw invalid("/id", `With your key it must start with ${prefix}`);
  if (/^[A-Za-z0-9][\w.-]*$/.test(id ?? "")) return;
  const rule =
    "Start with a letter or digit, then use letters, digits, dots, dashes and underscores.";
  throw invalid("/id", rule);
}

/**
 * The header that makes a request count once. `token` stays the same for one form, so sending the
 * same body again after a lost answer gets the first request's result.
 */
export const keyedBy = (token, body) => ({
  "Idempotency-Key": `${token}-${checksum(JSON.stringify(body))}`,
});

/** Gives the new experiment's address in the dashboard. */
export async function createOnce(path, body, token) {
  const headers = keyedBy(token, body);
  const response = await request(path, { method: "POST", body, headers }).catch((problem) => {
    if (problem.code === "design_conflict") throw invalid("/id", ID_IN_USE);
    if (!problem.isOutage) throw problem;
    const detail = `${problem.message} Try again: the experiment will not be created twice.`;
    throw new Problem(problem.status, { detail });
  });
  if (response.status !== 201) throw invalid("/id", ID_IN_USE);
  return `#/experiments/${body.id}`;
}

/**
 * It only tells one form's bodies apart. A collision is safe, as the server compares them in full.
 */
const checksum = (text) =>
  [...text].reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) >>> 0, 0);
