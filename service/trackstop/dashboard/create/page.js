// The form that creates an experiment, with an estimate that follows each change.

import { EXPERIMENTS, send } from "../common/api.js";
import { debounced, el, patch, setTitle } from "../common/dom.js";
import { clearErrors, invalid, setOptions, showErrors } from "../common/form.js";
import { askForKey } from "../common/key-dialog.js";
import { breadcrumb, card } from "../common/widgets.js";
import { kindsChosen, kindsOf } from "../kinds/registry.js";
import { estimate } from "./estimate.js";
import { designFields } from "./fields.js";
import { armNames, choicesOf, readForm } from "./reading.js";
import { scenarioOf, usualGuess } from "./scenario.js";

export function createPage(signal) {
  setTitle("New experiment");
  const { labels, sections, reveal } = designFields();
  const forecast = el("div.forecast", { "aria-live": "polite" }, el("p.hint", "Estimating…"));
  const failure = el("p.error.general", { role: "alert" });
  const submit = el("button.primary", "Create experiment");
  const note = el("p.hint", "The design cannot be changed afterwards.");
  const form = el(
    "form.create",
    { novalidate: true, oninput, onsubmit },
    el("div.stack", labels, sections),
    el("aside", card("Likely size", null, forecast, el("footer", failure, submit, note))),
  );
  const controls = form.elements;
  const replanSoon = debounced(replan, 250, signal);
  let planning = new AbortController();
  let armsEdited = false;

  function oninput({ target }) {
    failure.textContent = "";
    if (labels.contains(target)) return clearErrors(target.closest(".field"));
    armsEdited ||= target === controls.arms;
    adapt();
    planning.abort();
    forecast.ariaBusy = "true";
    replanSoon();
  }

  function adapt() {
    const choices = choicesOf(form);
    const { goal } = kindsChosen(choices);
    if (!armsEdited) controls.arms.value = goal.exampleArms;
    const arms = armNames(controls.arms.value).map((name) => [name, name]);
    setOptions(controls.fallback_arm, [["", goal.words.fallback], ...arms]);
    reveal(choices, arms);
  }

  async function replan() {
    planning.abort();
    planning = new AbortController();
    const attempt = AbortSignal.any([signal, planning.signal]);
    const [content, problem] = await plan(attempt).then(
      (shown) => [shown],
      (error) => [null, error],
    );
    if (attempt.aborted) return;
    for (const section of sections) clearErrors(section);
    patch(forecast, content ?? excuse(problem));
    forecast.ariaBusy = null;
  }

  async function plan(attempt) {
    const { design, guesses } = readForm(form);
    const usual = usualGuess(design);
    controls.baseline.placeholder = usual.mean;
    controls.expected_effect.placeholder = usual.effect;
    const { words, ...scenario } = scenarioOf(design, guesses);
    try {
      return estimate(
        await send("POST", "v1/plans", { design, ...scenario }, attempt),
        design,
        words,
      );
    } catch (problem) {
      // Means that nobody typed can be at fault only through the difference that they came from.
      const isDerived = !guesses.means && kindsOf(design).goal.compares;
      for (const error of problem.errors ?? []) {
        error.pointer = error.pointer.replace(/^\/design/, "");
        if (isDerived && error.pointer.startsWith("/means")) {
          error.pointer = "/expected_effect";
          error.detail = `With this difference, the better mean ${error.detail}`;
        }
      }
      throw problem;
    }
  }

  function excuse(problem) {
    if (problem.needsKey) {
      return [
        el("p.hint", "The estimate needs an API key."),
        el("button", { type: "button", onclick: askForKey }, "Enter a key"),
      ];
    }
    return el(
      "p.notice",
      showErrors(form, problem) || "Correct the marked fields to see an estimate.",
    );
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    clearErrors(form);
    try {
      const { design, about } = readForm(form);
      const { id } = await send("POST", EXPERIMENTS, { ...about, ...design });
      if (!signal.aborted) location.hash = `#/experiments/${id}`;
    } catch (problem) {
      failure.textContent = showErrors(form, plainAboutId(problem), { focus: true });
    } finally {
      submit.ariaDisabled = null;
    }
  }

  addEventListener("keychange", replan, { signal });
  adapt();
  replan();
  return el("div", breadcrumb(), el("header.page-head", el("h1", "New experiment")), form);
}

/** The server explains these to a programmer: with a regular expression, or a difference in design. */
function plainAboutId(problem) {
  if (problem.status === 409) return invalid("/id", "Another experiment has this id.");
  const error = problem.errors?.find(
    ({ pointer, detail }) => pointer === "/id" && detail.includes("pattern"),
  );
  if (error)
    error.detail =
      "Start with a letter or digit, then use letters, digits, dots, dashes and underscores.";
  return problem;
}
