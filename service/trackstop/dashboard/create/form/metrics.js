// The form's guardrails and other metrics: a group of fields for each.

import { el } from "../../common/dom.js";
import { controlOf } from "../../common/form.js";
import { AS } from "../../common/typed.js";
import { FAMILIES } from "../../common/vocabulary.js";
import { button } from "../../common/widgets.js";
import { amountOf } from "./builders.js";

const { bernoulli, numeric, bounded } = FAMILIES;
const DIRECTIONS = { "": "Choose…", minimize: "Lower is better", maximize: "Higher is better" };
const SILENCE = { 0: "Count it as 0, as for refunds", null: "Leave the visitor out, as for speed" };

export function metricFields(fields, hasWindow) {
  const rows = el("div.stack");
  const changed = () => rows.dispatchEvent(new Event("input", { bubbles: true }));
  const more = button("Add a guardrail or metric", () => {
    controlOf(add()).focus();
    changed();
  });
  let serial = 0;

  function add() {
    const { text, choice, figure } = fields.builders();
    const prefix = `metric${++serial}-`;
    const own = (builder, label, path, ...rest) =>
      builder(label, `/metrics/0/${path}`, ...rest.slice(0, -1), {
        name: prefix + path.split("/").pop(),
        ...rest.at(-1),
      });
    const family = (choices) => choices[`${prefix}family`];
    const isBounded = (choices) => family(choices) === "bounded";
    const isGuardrail = (choices) => Boolean(choices[`${prefix}margin`]?.trim());
    const remove = button(
      "Remove",
      () => {
        fields.remove(row);
        row.remove();
        renumber();
        more.focus();
        changed();
      },
      "link risky",
    );
    const row = el(
      "fieldset.metric",
      el("legend"),
      el(
        "div.fields",
        own(text, "Metric's name", "name", {
          required: "Name it as your code will report it.",
          placeholder: "refund",
        }),
        own(choice, "Its kind", "reward/family", { bernoulli, numeric, bounded }, {}),
        own(figure, "Its lowest value", "reward/low", { when: isBounded, required: true }),
        own(figure, "Its highest value", "reward/high", { when: isBounded, required: true }),
        own(choice, "Its direction", "direction", DIRECTIONS, { required: "Say which is better." }),
        own(text, "Harm that rules a variant out", "margin", {
          as: (choices) => amountOf(family(choices), AS.points),
          hint: "Leave it empty to only report the metric.",
        }),
        own(text, "Its value today", "typical", {
          as: (choices) => amountOf(family(choices)),
          when: isGuardrail,
          hint: "Only for the estimate.",
        }),
        own(figure, "Its standard deviation", "spread", {
          when: (choices) => isGuardrail(choices) && family(choices) !== "bernoulli",
          hint: "Only for the estimate.",
        }),
        own(choice, "If none is reported", "default_reward", SILENCE, {
          as: AS.payload,
          when: hasWindow,
        }),
      ),
      remove,
    );
    rows.append(row);
    renumber();
    return row;
  }

  function renumber() {
    [...rows.children].forEach((row, position) => {
      row.firstChild.textContent = `Metric ${position + 1}`;
      for (const { dataset } of row.querySelectorAll("[data-pointer]"))
        dataset.pointer = dataset.pointer.replace(/\d+/, position);
    });
  }

  return {
    element: el("div.stack", rows, el("div", more)),
    save: () => rows.children.length,
    load: (size) => Array.from({ length: size }, add),
  };
}
