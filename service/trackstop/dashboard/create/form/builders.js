// Makes the form's fields, and keeps each one's visibility, words and units up to date.

import { controlOf, field, setOptions, typeAs, typedAs } from "../../common/form.js";
import { AS } from "../../common/typed.js";
import { armChoice } from "./arms.js";

const resolved = (value, choices) => (typeof value === "function" ? value(choices) : value);

/** How an amount of the outcome is typed: a percentage for a rate, and otherwise a number. */
export const amountOf = (family, rate = AS.percent) => (family === "bernoulli" ? rate : AS.money);

/**
 * Every builder takes a label, the value's pointer in the request, and the options of `field`.
 * The label, `hint`, `as` and `unset` may be functions of the form's choices. Further options:
 *
 * - `when(choices)`: whether the field applies. If not, it is hidden and is not sent.
 * - `required`: true, or the words that ask for it.
 * - `usual(choices)`: what it holds until somebody changes it.
 */
export function fieldSet() {
  const entries = new Map();

  /** Builders that are given one `shared` map make a field once, so it keeps what was typed. */
  function builders(applies = () => true, shared = new Map()) {
    function text(label, pointer, { when, required, usual, hint, as, ...more } = {}) {
      // A control is named after the end of its pointer, unless that would be ambiguous.
      const name = pointer.split("/").pop();
      const element =
        shared.get(label + pointer) ??
        field("", { name, pointer, "aria-required": required && "true", ...more });
      shared.set(label + pointer, element);
      const shown = (choices) => applies(choices) && (when?.(choices) ?? true);
      if (!entries.has(element)) entries.set(element, { required, uses: [] });
      entries.get(element).uses.push({ label, hint, as, usual, shown, example: more.placeholder });
      return element;
    }
    const typed = (as) => (label, pointer, more) => text(label, pointer, { as, ...more });
    const choice = (label, pointer, words, more) =>
      text(label, pointer, { options: Object.entries(words), ...more });
    return {
      text,
      choice,
      figure: typed(AS.number),
      count: typed(AS.count),
      days: typed(AS.days),
      inDays: typed(AS.inDays),
      /** With `large`, a number below 1 needs its % sign, since 0.3 may have been meant as 30%. */
      percent: (label, pointer, { large, ...more } = {}) =>
        text(label, pointer, { as: large ? AS.largePercent : AS.percent, ...more }),
      amount: (label, pointer, { large, ...more } = {}) =>
        text(label, pointer, {
          as: ({ family }) => amountOf(family, large ? AS.largePercent : AS.percent),
          ...more,
        }),
      check: (label, pointer, more) => text(label, pointer, { type: "checkbox", ...more }),
      /** One of the arms: the first, until another is chosen. `unset` is the label for none. */
      arm(label, pointer, { unset, ...more } = {}) {
        const element = choice(label, pointer, {}, { required: !unset && "Choose one.", ...more });
        const follow = armChoice(controlOf(element));
        entries.get(element).follow ??= (arms, choices) => follow(arms, resolved(unset, choices));
        return element;
      },
    };
  }

  function refresh(element, { uses, follow }, choices, arms) {
    const [control, use] = [controlOf(element), uses.find(({ shown }) => shown(choices))];
    const { label, hint, as, usual, example } = use ?? uses[0];
    element.hidden = !use;
    if (uses.length > 1) control.placeholder = example ?? "";
    element.querySelector("label").textContent = resolved(label, choices);
    const reader = resolved(as, choices) ?? AS.text;
    if (reader !== typedAs(element)) {
      // A value is cleared when its unit changes, since 10 as a percentage is not 10 as money.
      if (typedAs(element) !== AS.text) reset(control);
      typeAs(element, reader);
    }
    if (follow) element.hidden ? setOptions(control, []) : follow(arms, choices);
    if (uses.some((each) => each.usual) && !control.dataset.edited)
      control.value = usual?.(choices) ?? "";
    if (use && control.type !== "checkbox") choices[control.name] = control.value;
    element.querySelector(".hint").textContent = resolved(hint, choices) || "";
  }

  return {
    builders,
    /**
     * Fields are refreshed in the order of their making, so a default can follow an earlier field.
     */
    refresh(choices, arms) {
      for (const [element, entry] of entries) refresh(element, entry, choices, arms);
    },
    requirementOf: (element) => entries.get(element)?.required,
    remove: (inside) => inside.querySelectorAll(".field").forEach((each) => entries.delete(each)),
  };
}

function reset(control) {
  control.value = "";
  delete control.dataset.edited;
}
