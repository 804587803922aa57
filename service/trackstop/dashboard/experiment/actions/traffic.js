// The actions that steer live traffic.

import { Problem } from "../../common/api.js";
import { openDialog } from "../../common/dialog.js";
import { el } from "../../common/dom.js";
import { field, invalid, reasonField, required, valueOf } from "../../common/form.js";
import { namePicker } from "../../common/picker.js";
import { AS, readLines } from "../../common/typed.js";
import { kindsOf } from "../../kinds/registry.js";
import { servable, servingOptions } from "../traffic.js";

/**
 * A dialog that changes one setting, unless a colleague has changed it meanwhile. `read` gives the
 * new value from the form's controls.
 */
function change(subject, setting, { title, about, fields, read }) {
  const seen = () => JSON.stringify(subject.latest[setting]);
  const before = seen();
  openDialog({
    title,
    action: "Apply",
    content: [el("p", about), fields, reasonField()],
    async onSubmit(controls) {
      const value = read(controls);
      if (![before, JSON.stringify(value)].includes(seen())) {
        const detail =
          "Someone else has just changed this. Close the dialog to see what it is now.";
        throw new Problem(409, { detail });
      }
      await subject.send("PATCH", "", { [setting]: value, note: valueOf(controls.note) });
    },
  });
}

/** The dialog starts on the arm `wanted`, or else on the one that is served now. */
export function chooseServed(subject, wanted) {
  const { serve } = subject.latest;
  change(subject, "serve", {
    title: "Serve one variant to everyone",
    about:
      "It takes effect at once, for returning visitors too, and nobody is enrolled meanwhile. Use it to roll a winner out, or to roll back.",
    fields: field("Everyone gets", {
      name: "serve",
      pointer: "/serve",
      value: wanted ?? serve,
      options: [["", "Whatever the experiment gives them"], ...servingOptions(subject.latest)],
    }),
    read: (controls) => controls.serve.value || null,
  });
}

export function chooseCoverage(subject) {
  change(subject, "coverage", {
    title: "Share of visitors in the test",
    about: `The other new visitors get “${subject.latest.design.fallback_arm}”, and are not counted. Whoever is already in stays in.`,
    fields: field("Share of new visitors", {
      name: "coverage",
      pointer: "/coverage",
      as: AS.largePercent,
      value: AS.percent.write(subject.latest.coverage).replace(/^([1-9].*)%$/, "$1"),
    }),
    read: ({ coverage }) => required(coverage),
  });
}

export function chooseDisabled(subject) {
  const { arms, design, disabled } = subject.latest;
  const kept = [design.fallback_arm, kindsOf(design).goal.reference(design)];
  const names = arms.map(({ name }) => name).filter((name) => !kept.includes(name));
  const picker = namePicker("Switched off", names, disabled);
  change(subject, "disabled", {
    title: "Switch variants off",
    about: `They are never served or recommended, and their visitors get “${design.fallback_arm}”.`,
    fields: picker.element,
    read: picker.chosen,
  });
}

export function chooseOverrides(subject) {
  const { overrides } = subject.latest;
  const names = [...Object.values(overrides), ...servable(subject.latest)];
  const lines = field("Testers", {
    name: "overrides",
    pointer: "/overrides",
    tag: "textarea",
    rows: 5,
    spellcheck: "false",
    placeholder: `tester-1 = ${names.at(-1)}`,
    hint: "On each line a visitor's id, an equals sign and a variant.",
  });
  lines.querySelector("textarea").value = Object.entries(overrides)
    .map((pair) => pair.join(" = "))
    .join("\n");
  // An id or a name may hold an equals sign itself, so the right one is followed by a known name.
  const pairOf = (line) => {
    const pair = [...line.matchAll(/=/g)]
      .map(({ index }) => [line.slice(0, index).trim(), line.slice(index + 1).trim()])
      .find(([unit, name]) => unit && names.includes(name));
    if (!pair) throw invalid("/overrides", `“${line}” is not an id, “=” and a variant's name.`);
    return pair;
  };
  change(subject, "overrides", {
    title: "Give testers a fixed variant",
    about: "They always get it, and are never counted.",
    fields: lines,
    read: (controls) => Object.fromEntries(readLines(controls.overrides.value).map(pairOf)),
  });
}
