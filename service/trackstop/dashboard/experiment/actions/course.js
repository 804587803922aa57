// The actions that change an experiment's course: pause, stop, reopen, and accepting a warning.

import { openDialog } from "../../common/dialog.js";
import { el } from "../../common/dom.js";
import { field, reasonField, required, valueOf } from "../../common/form.js";
import { plainly } from "../../common/vocabulary.js";
import { kindsOf } from "../../kinds/registry.js";
import { servedAfter, servingOptions, steers } from "../traffic.js";

export function confirmPause(subject) {
  const { design, decision } = subject.latest;
  const paused = decision.state !== "paused";
  const meanwhile = steers(design) ? ` New visitors get “${design.fallback_arm}”.` : "";
  const about = paused
    ? `Nobody new is enrolled, and outcomes still count.${meanwhile}`
    : "Enrolment starts again.";
  openDialog({
    title: `${paused ? "Pause" : "Resume"} this experiment?`,
    action: paused ? "Pause now" : "Resume now",
    content: [el("p", about), reasonField()],
    async onSubmit({ note }) {
      await subject.send("PATCH", "", { paused, note: valueOf(note) });
    },
  });
}

export function confirmStop(subject) {
  const { design } = subject.latest;
  const usual = servedAfter(subject.latest);
  const choices = servingOptions(subject.latest);
  openDialog({
    title: "Stop this experiment?",
    action: "Stop now",
    danger: true,
    content: [
      el(
        "p",
        kindsOf(design).method.stopping ??
          "It ends with no confident answer. To hold it for a while, pause it instead.",
      ),
      reasonField(),
      steers(design) &&
        field("From now on, serve", {
          name: "serve",
          pointer: "/serve",
          options: [["", `As designed${usual ? `: ${usual}` : ""}`], ...choices],
        }),
    ],
    async onSubmit({ note, serve }) {
      const hadEnded = subject.latest.decision.stop;
      const body = { note: valueOf(note), serve: serve?.value || undefined };
      const decision = await subject.send("POST", "/stop", body);
      if (!hadEnded && decision.reason === "manual") return null;
      const kept = body.note ? " Your reason is kept in the timeline." : "";
      return [
        el("p.headline", `It had already ended.${kept}`),
        el("p", plainly(decision.summary, kindsOf(design).goal.words)),
      ];
    },
  });
}

export function confirmReopen(subject) {
  const { serve } = subject.latest;
  openDialog({
    title: "Reopen this experiment?",
    action: "Reopen",
    content: [
      el("p", "Enrolment starts again, and the data so far still count."),
      serve !== null &&
        el("p.notice", `Everyone is served “${serve}”. Nobody is enrolled until you lift that.`),
      reasonField({ required: true }),
    ],
    async onSubmit({ note }) {
      await subject.send("POST", "/reopen", { note: required(note, "Say why.") });
    },
  });
}

export function confirmAccept(subject, { code, message }) {
  const cost =
    "The experiment then goes on as if nothing were wrong. If something is, it can name the wrong winner, and no bound on that risk is known.";
  openDialog({
    title: "Accept this warning?",
    action: "Accept the risk",
    danger: true,
    content: [el("p", cost), el("p.notice", message), reasonField({ required: true })],
    async onSubmit({ note }) {
      const accept = [...new Set([...subject.latest.accept, code])];
      await subject.send("PATCH", "", { accept, note: required(note, "Say why it is safe.") });
    },
  });
}

export function confirmHeed(subject, { code }) {
  openDialog({
    title: "Heed this warning again?",
    action: "Heed it",
    content: [el("p", "While it stands, it can hold the experiment again."), reasonField()],
    async onSubmit({ note }) {
      const accept = subject.latest.accept.filter((each) => each !== code);
      await subject.send("PATCH", "", { accept, note: valueOf(note) });
    },
  });
}
