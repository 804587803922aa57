// Turns the form into a request. Empty fields are left out, so the server's defaults apply.

import { invalid } from "../common/form.js";
import { kindsChosen } from "../kinds/registry.js";

export const choicesOf = (form) => Object.fromEntries(new FormData(form));

export function armNames(text) {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/** The design, what identifies it, and the guesses that serve only the estimate. */
export function readForm(form) {
  const choices = choicesOf(form);
  const body = { goal: { kind: choices.goal } };
  for (const field of form.querySelectorAll("[data-pointer]:not([hidden])")) {
    const { pointer } = field.dataset;
    const control = field.querySelector("input, select, textarea");
    if (control.validity.badInput) throw invalid(pointer, "This is not a number.");
    const text = control.value.trim();
    if (text) place(body, pointer, control.type === "number" ? Number(text) : text);
  }
  const { id, name, description, means, sds, ...design } = body;
  design.arms = armNames(choices.arms);
  if (design.arms.length < 2) throw invalid("/arms", "Name at least two arms.");
  const { goal, method } = kindsChosen(choices);
  design.sampling.rule = method.tests ? choices.sampling : method.rule;
  goal.complete(design);
  return { design, about: { id, name, description }, guesses: { means, spread: sds } };
}

function place(body, pointer, value) {
  const [outer, inner] = pointer.slice(1).split("/");
  body[outer] = inner ? { ...body[outer], [inner]: value } : value;
}
