// The form that creates an experiment: fill it in, read it back, and only then create it.

import { EXPERIMENTS, Problem } from "../common/api.js";
import { checkId, createOnce, randomText } from "../common/creation.js";
import { openDialog } from "../common/dialog.js";
import { el, setTitle } from "../common/dom.js";
import { clearErrors, controlOf, labelOf, markedFields, showErrors } from "../common/form.js";
import { typedAs, valueOf } from "../common/form.js";
import { toast } from "../common/toast.js";
import { readLines } from "../common/typed.js";
import { breadcrumb, button, card } from "../common/widgets.js";
import { kindsChosen } from "../kinds/registry.js";
import { startOf } from "../kinds/starts.js";
import { designFields } from "./fields.js";
import { forecaster } from "./forecast.js";
import { discardDraft, replaceDraft, restoreDraft, savedDraft, saveDraft } from "./form/draft.js";
import { eventSuggestions } from "./form/events.js";
import { pointAtSettings } from "./form/settings.js";
import { choicesOf, Incomplete, readForm } from "./reading.js";
import { review } from "./review.js";

export function createPage(signal) {
  setTitle("New experiment");
  const draft = savedDraft();
  const token = draft?.token ?? randomText(16);
  const layout = designFields(`exp-${token.slice(0, 12)}`);
  const failure = el("p.error", { role: "alert" });
  const submit = el("button.primary", "Review and create");
  const form = el("form.create", { novalidate: true, oninput, onsubmit });
  const controls = form.elements;
  const read = (options) => readForm(form, layout, options);
  const forecast = forecaster(form, read, signal);
  const suggested = () => {
    adapt();
    forecast.changed();
  };
  form.append(
    ...eventSuggestions(suggested, signal),
    el("div.stack", layout.sections),
    el(
      "aside",
      { "aria-label": "Estimate", tabindex: 0 },
      card("How long it takes", null, forecast.element),
    ),
    el("div.bar", failure, button("Start over", startOver, "quiet"), submit),
  );

  function oninput({ target }) {
    if (target.name === "question") begin();
    else target.dataset.edited = "true";
    adapt();
    saveDraft(form, layout.parts, token);
    forecast.changed();
  }

  /**
   * Applies the chosen question: first the goal and the family that it sets, and then the values
   * that it suggests, whose units depend on those.
   */
  function begin() {
    const { sets, suggests = {} } = startOf(choicesOf(form));
    for (const [name, value] of Object.entries(sets)) {
      controls[name].value = value;
      delete controls[name].dataset.edited;
    }
    adapt();
    for (const [name, value] of Object.entries(suggests)) controls[name].value ||= value;
  }

  function adapt() {
    const choices = choicesOf(form);
    controls.arms.placeholder = kindsChosen(choices).goal.exampleArms;
    layout.reveal(choices, readLines(controls.arms.value));
  }

  function startOver() {
    const show = (wanted) => {
      replaceDraft(wanted);
      dispatchEvent(new Event("hashchange"));
    };
    const emptied = savedDraft();
    if (!emptied) return;
    show(null);
    toast("The form was emptied.", ["Undo", () => show(emptied)]);
  }

  function refuse(problem) {
    const unplaced = showErrors(form, problem, { focus: true });
    failure.textContent = unplaced || `Look at ${markedFields(form).join(", ")}.`;
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    clearErrors(form);
    try {
      const filled = read();
      checkId(filled.about.id);
      const before = JSON.stringify(choicesOf(form));
      const { cautions } = await forecast.plan(filled, signal).catch(withoutEstimate);
      if (!signal.aborted && before === JSON.stringify(choicesOf(form))) confirm(filled, cautions);
    } catch (problem) {
      refuse(problem);
    } finally {
      submit.ariaDisabled = null;
    }
  }

  function confirm({ design, about }, cautions) {
    const dialog = openDialog({
      title: `Create “${about.name}”?`,
      action: "Create experiment",
      back: "Keep editing",
      cautious: true,
      content: [
        el("p", "The design is fixed once it runs, so read it through."),
        review(design, ownFields(form)),
        cautions.map((text) => el("p.notice", text)),
      ],
      async onSubmit(_, closed) {
        try {
          const address = await createOnce(EXPERIMENTS, { ...about, ...design }, token);
          discardDraft();
          if (signal.aborted) return `“${about.name}” was created.`;
          location.hash = address;
        } catch (problem) {
          if (!problem.errors?.length || closed.aborted) throw problem;
          dialog.close();
          refuse(pointAtSettings(problem, design));
        }
      },
    });
  }

  if (draft) controls.question.value = draft.question;
  begin();
  if (draft) restoreDraft(form, layout.parts, draft, adapt);
  forecast.replan();
  addEventListener("callerchange", adapt, { signal });
  const refusal = el("p.notice.unless-admin", "Creating an experiment needs an admin key.");
  submit.classList.add("for-admin");
  return el("div", breadcrumb(), el("header.page-head", el("h1", "New experiment")), refusal, form);
}

/** A design can be created with no estimate, unless the estimate has found the design at fault. */
function withoutEstimate(problem) {
  if (!(problem instanceof Problem)) throw problem;
  const isOfGuesses = problem.errors.every((error) => error.isOfGuess);
  if (problem instanceof Incomplete || isOfGuesses) return { cautions: [] };
  throw problem;
}

/** The label and the value of each field that the goal or the method has added and is filled in. */
function ownFields(form) {
  const shown = [...form.querySelectorAll(".field:is(.own, :has([data-repeated])):not([hidden])")];
  return shown
    .filter((each) => valueOf(each) !== undefined)
    .map((each) => {
      const { selectedOptions, type } = controlOf(each);
      const text = (typedAs(each).write ?? String)(valueOf(each));
      return [labelOf(each), type === "checkbox" ? "yes" : (selectedOptions?.[0].text ?? text)];
    });
}
