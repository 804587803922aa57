// Answering a warning's question. The answer becomes a part of the design.

import { openDialog } from "../../common/dialog.js";
import { el } from "../../common/dom.js";
import { field, reasonField, required, valueOf } from "../../common/form.js";
import { AS, tidy } from "../../common/typed.js";
import { plainly } from "../../common/vocabulary.js";
import { kindsOf } from "../../kinds/registry.js";

const CAUTION = "Say this only if it is true of your data. If it is not, the winner can be wrong.";
const UNCHECKED = " The service cannot check it, so the result will have no error guarantee.";

export function confirmFix(subject, { label, patch }) {
  const { words } = kindsOf(subject.latest.design).goal;
  openDialog({
    title: "Give this answer?",
    action: "Give this answer",
    content: [
      el("p.notice", `${plainly(label, words)}.`),
      el("p", CAUTION, patch.accept && UNCHECKED),
      patch.window &&
        field("Time to convert", {
          name: "seconds",
          pointer: "/window/seconds",
          as: AS.days,
          value: tidy(patch.window.seconds / 86_400),
          hint: "Change it if outcomes take longer. It cannot be changed afterwards.",
        }),
      reasonField(),
    ],
    async onSubmit({ seconds, note }) {
      const body = { ...patch, note: valueOf(note) };
      if (seconds) body.window = { ...patch.window, seconds: required(seconds) };
      await subject.send("PATCH", "", body);
    },
  });
}

/** The fields start empty, because declaring the observed split would hide any fault behind it. */
export function declareSplit(subject) {
  const names = subject.latest.design.arms.map(({ name }) => name);
  const share = (name, position) =>
    field(`Share of “${name}”`, {
      name: `share-${position}`,
      pointer: `/shares/${position}`,
      as: AS.percent,
    });
  openDialog({
    title: "Which split did you intend?",
    action: "Give this answer",
    content: [
      el("p", "Give the shares that were set up beforehand, and not those that you see now."),
      el("div.fields", names.map(share)),
      reasonField(),
    ],
    async onSubmit(controls) {
      const shares = names.map((name, position) => [name, required(controls[`share-${position}`])]);
      const body = { split: Object.fromEntries(shares), note: valueOf(controls.note) };
      await subject.send("PATCH", "", body);
    },
  });
}
