// Labelled fields, their values, and the API's errors beside the fields that they concern.

import { Problem } from "./api.js";
import { el, patch } from "./dom.js";
import { outsideQuotes, QUOTED, sentence } from "./format.js";
import { AS, Unreadable } from "./typed.js";

const readers = new WeakMap();
let serial = 0;

/**
 * `pointer` is where the value goes in the request, and `as` is how it is typed: one of `AS`.
 * `options`, pairs of a value and a label, make a select. The rest are the control's attributes.
 */
export function field(label, { pointer, hint, options, as, tag = "input", ...attributes }) {
  const id = `field-${++serial}`;
  const control = el(options ? "select" : tag, {
    id,
    autocomplete: "off",
    "aria-describedby": `${id}-unit ${id}-error ${id}-hint`,
    ...attributes,
  });
  if (options) setOptions(control, options);
  if (options && attributes.value != null) control.value = attributes.value;
  const element = el(
    "div.field",
    { "data-pointer": pointer },
    el("label", { for: id }, label),
    el("div.entry", control, el("span.unit", { id: `${id}-unit` })),
    el("p.error", { id: `${id}-error` }),
    el("p.hint", { id: `${id}-hint` }, hint),
  );
  typeAs(element, as ?? AS.text);
  return element;
}

export const controlOf = (element) => element.querySelector("input, select, textarea");
export const labelOf = (element) => element.querySelector("label").textContent;
export const typedAs = (element) => readers.get(element);

export function typeAs(element, as) {
  readers.set(element, as);
  element.querySelector(".unit").textContent = as.unit ?? "";
}

/** What a field, or the control in it, holds. Undefined if it is empty. */
export function valueOf(inside) {
  const element = inside.closest(".field");
  const control = controlOf(element);
  if (control.type === "checkbox") return control.checked || undefined;
  const text = control.value.trim();
  try {
    return text ? typedAs(element).read(text) : undefined;
  } catch (error) {
    throw error instanceof Unreadable ? invalid(element.dataset.pointer, error.message) : error;
  }
}

/** Keeps the chosen value if it is still on offer. */
export function setOptions(select, options) {
  const chosen = select.value;
  patch(
    select,
    options.map(([value, text]) => el("option", { value }, text)),
  );
  select.value = options.some(([value]) => value === chosen) ? chosen : (options[0]?.[0] ?? "");
}

export const checkbox = (label, attributes) =>
  el("label.check", el("input", { type: "checkbox", ...attributes }), label);

export function reasonField({ required = false, keptIn = "the timeline" } = {}) {
  const hint = `${required ? "" : "Optional. "}It is kept in ${keptIn}.`;
  return field("Reason", { name: "note", pointer: "/note", hint, "aria-required": `${required}` });
}

/** A fault that the page finds before it sends anything, in the form of the API's own errors. */
export const invalid = (pointer, detail) =>
  new Problem(422, { detail, errors: [{ pointer, detail }] });

/** The value of a control that must not be empty. */
export function required(control, request = "Fill this in.") {
  const value = valueOf(control);
  if (value === undefined) throw invalid(control.closest(".field").dataset.pointer, request);
  return value;
}

export function clearErrors(form) {
  for (const message of form.querySelectorAll(".error")) message.textContent = "";
  for (const control of form.querySelectorAll("[aria-invalid]"))
    control.removeAttribute("aria-invalid");
}

/** Shows each error beside its field. Returns the text of those that have none. */
export function showErrors(form, problem, { focus = false } = {}) {
  if (!(problem instanceof Problem)) throw problem;
  const fields = [...form.querySelectorAll("[data-pointer]")].filter(
    (each) => !each.closest("[hidden]"),
  );
  const unplaced = problem.errors.length ? [] : [problem.message];
  for (const error of problem.errors) {
    const place = fieldFor(fields, error);
    const text = sentence(onScreen(error.detail, fields, place));
    if (!place) {
      unplaced.push(text);
      continue;
    }
    place.querySelector(".error").textContent ||= text;
    controlOf(place).setAttribute("aria-invalid", "true");
    place.closest("details")?.setAttribute("open", "");
  }
  if (focus) form.querySelector("[aria-invalid]")?.focus();
  return unplaced.join(" ");
}

/** The labels of the fields that show an error, in quotes. */
export const markedFields = (form) =>
  [...form.querySelectorAll(".field:has([aria-invalid])")].map((each) => `“${labelOf(each)}”`);

const apiName = (element) => element.dataset.pointer.split("/").pop();

function fieldFor(fields, { pointer, detail }) {
  const within = (inner, outer) => `${inner}/`.startsWith(`${outer}/`);
  const own = fields.find((each) => within(pointer, each.dataset.pointer));
  if (own) return own;
  // An error about a whole object, such as the goal, usually names the member at fault. If it
  // does not, no field is blamed on a guess.
  const members = pointer ? fields.filter((each) => within(each.dataset.pointer, pointer)) : [];
  const words = detail.replace(QUOTED, " ").match(/\w+/g) ?? [];
  const named = (among) =>
    words.map((word) => among.find((each) => apiName(each) === word)).find(Boolean);
  const elsewhere = fields.filter((each) => /_|^(target|epsilon|baseline)$/.test(apiName(each)));
  return named(members) ?? named(elsewhere) ?? (members.length === 1 ? members[0] : undefined);
}

function patternInWords(pattern) {
  if (pattern === "\\S") return "Fill this in.";
  if (!pattern.startsWith("^[A-Za-z0-9]")) return "It has a character that cannot be used here.";
  const others = pattern.includes("@") ? "spaces and . _ @ -" : "dots, dashes and underscores.";
  return `Start with a letter or digit, then use plain letters, digits, ${others}`;
}

/** The server names fields and limits as a program sends them. This names them as they are shown. */
function onScreen(detail, fields, place) {
  const pattern = detail.match(/should match pattern '(.*)'$/s)?.[1];
  if (pattern) return patternInWords(pattern);
  const write = (place && typedAs(place).write) ?? String;
  const label = (name) => {
    const found = [place, ...fields].find((each) => each && apiName(each) === name);
    return found ? `“${labelOf(found)}”` : name;
  };
  const limit = (_, words, value) => words + write(Number(value));
  return outsideQuotes(detail, (part) =>
    part
      .replace(/^Input should/, "It must")
      .replace(/^Field required/, "Fill this in.")
      .replace(/\b([a-z]+(?:_[a-z]+)+|epsilon|delta|margin|^count|^high|^low|low$)\b/g, label)
      .replace(
        /((?:than|equal to|between|from|(?<=\d )(?:to|and)|below|above|, not) )(-?\d+(?:\.\d+)?(?:e-?\d+)?)/g,
        limit,
      ),
  );
}
