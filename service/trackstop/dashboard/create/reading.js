// Turns the form into a request. Empty fields are left out, so the server's defaults apply.

import { Problem } from "../common/api.js";
import { invalid, labelOf, valueOf } from "../common/form.js";
import { readLines } from "../common/typed.js";
import { kindsChosen } from "../kinds/registry.js";
import { asMetric } from "./form/metrics.js";
import { asSpace } from "./form/settings.js";
import { effectOf } from "./form/usual.js";

export const choicesOf = (form) => Object.fromEntries(new FormData(form));

/** Says that required fields are empty. While the form is being filled in, that is no mistake. */
export class Incomplete extends Problem {
  constructor(errors) {
    super(422, { detail: errors[0].detail, errors });
  }
}

/**
 * Gives the `design`, its id and name as `about`, and the `guesses` that serve only the estimate.
 * With `draft`, the name may still be missing.
 */
export function readForm(form, { fields, payloads }, { draft = false } = {}) {
  const choices = choicesOf(form);
  const { goal, method } = kindsChosen(choices);
  const body = { goal: { kind: choices.goal }, reward: { family: choices.family }, sampling: {} };
  const [wrong, missing] = [[], []];
  for (const field of form.querySelectorAll("[data-pointer]")) {
    const { pointer } = field.dataset;
    if (field.closest("[hidden], .payloads") || (draft && pointer === "/name")) continue;
    const request = fields.requirementOf(field);
    try {
      const value = valueOf(field);
      if (value !== undefined) place(body, pointer, value);
      else if (request)
        missing.push({ pointer, detail: request === true ? "Fill this in." : request });
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      wrong.push(...problem.errors);
    }
  }
  const names = readLines(body.arms ?? "");
  if (names.length === 1)
    missing.push({ pointer: "/arms", detail: "Name at least two, one on each line." });
  if (goal.live && body.goal.epsilon === undefined) missing.push(withoutMargin(body));
  if (wrong.length)
    throw new Problem(422, {
      detail: wrong[0].detail,
      errors: draft ? wrong : [...wrong, ...missing],
    });
  if (missing.length) throw new Incomplete(missing);

  if (body.layer?.to <= body.layer?.from) throw invalid("/layer/to", "It must be above the start.");

  const { id, name, description, arrival, priority, settings, ...rest } = body;
  const { means, sds, buyers, traffic, r_squared, without_history, ...design } = rest;
  if (without_history) design.covariate = null;
  const about = { id, name, description };
  if (settings && arrival === "events")
    throw invalid("/arrival", "A range is searched by asking for each value. Choose another way.");
  if (settings) return { design: asSpace(design, settings), about, guesses: {} };
  if (design.expected_effect) design.expected_effect = hopedFor(design);
  design.arms = names;
  design.sampling.rule = method.tests ? choices.sampling : method.rule;
  if (priority === "earn") {
    design.sampling.rule = "thompson";
    // The server's default differs under this rule, and the form's empty choice must mean what it says.
    design.on_stop ??= "if_confident";
  }
  goal.complete(design);
  design.arms = payloads.attach(names);
  const metrics = design.metrics?.map(({ typical, spread }) => ({ typical, spread }));
  design.metrics &&= design.metrics.map(asMetric);
  const guesses = { means, spread: sds, buyers, traffic, explained: r_squared, metrics };
  return { design, about, guesses };
}

function hopedFor({ expected_effect: gain, baseline }) {
  const effect = effectOf(gain, baseline);
  if (effect !== undefined) return effect;
  throw invalid("/baseline", "A gain in percent needs today's figure, and not 0.");
}

/** The usual margin follows from today's figure, so that is the thing to ask for first. */
function withoutMargin({ baseline }) {
  return baseline === undefined
    ? { pointer: "/baseline", detail: "Give a rough figure." }
    : { pointer: "/goal/epsilon", detail: "Fill this in. With 0, any difference matters." };
}

function place(body, pointer, value) {
  const path = pointer.slice(1).split("/");
  let holder = body;
  path.slice(0, -1).forEach((name, depth) => {
    holder = holder[name] ??= /^\d+$/.test(path[depth + 1]) ? [] : {};
  });
  holder[path.at(-1)] = value;
}

/** The labels of the fields that an Incomplete asks for. */
export function labelsOf(form, { errors }) {
  const shown = [...form.querySelectorAll("[data-pointer]:not([hidden])")];
  const wanted = new Set(errors.map(({ pointer }) => pointer));
  return shown.filter((each) => wanted.has(each.dataset.pointer)).map(labelOf);
}
