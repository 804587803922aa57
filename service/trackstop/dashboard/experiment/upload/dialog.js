// Uploads a file of outcomes in two steps: it is read and shown, and only then does it count.

import { Problem, upload } from "../../common/api.js";
import { KEEP_OPEN, openDialog } from "../../common/dialog.js";
import { el, patch } from "../../common/dom.js";
import { field, invalid, reasonField, required } from "../../common/form.js";
import { counted, moment, sentence } from "../../common/format.js";
import { plainly } from "../../common/vocabulary.js";
import { kindsOf, nounOf } from "../../kinds/registry.js";
import { uploadOptions } from "./options.js";
import { additions, isRepeat, preview } from "./report.js";

export function openUpload(subject) {
  const { design } = subject.latest;
  const noun = nounOf(design);
  const options = uploadOptions(subject.latest);
  const totals = subject.latest.trial ? ", in order" : ", or totals for each day";
  const unfinished = subject.latest.trial
    ? "Leave the outcome empty for a patient in follow-up."
    : "Include only outcomes that are final.";
  const progress = el("progress", { hidden: true, "aria-label": "Upload" });
  const question = el("div", { role: "alert" });
  const shown = el("div", { role: "status" });
  // The file and the options that were previewed. Only these are ever sent to count.
  let previewed = null;
  let edits = 0;

  const dialog = openDialog({
    title: "Upload outcomes",
    action: "Preview",
    content: [
      el("p", `One row for each ${noun}${totals}. You see what it holds before it counts.`),
      field("File", {
        name: "file",
        type: "file",
        pointer: "/file",
        hint: `CSV, TSV, JSON Lines, Parquet or xlsx, gzipped or not. ${unfinished}`,
      }),
      question,
      options.asked,
      options.others,
      progress,
      shown,
    ],
    async onSubmit(controls, closed) {
      const [file] = controls.file.files;
      if (!file) throw invalid("/file", "Choose a file.");
      return previewed ? commit(closed) : read(file, closed);
    },
  });
  const submit = dialog.querySelector("[type=submit]");
  dialog.addEventListener("input", ({ target }) => {
    [previewed, submit.textContent] = [null, "Preview"];
    edits += 1;
    patch(shown);
    if (target.type === "file") patch(question);
  });
  dialog.addEventListener("change", ({ target }) => {
    if (target.files?.length) target.form.requestSubmit();
  });

  async function post({ file, query }, closed) {
    const report = (share) => {
      // Once all is sent, nobody knows how long the reading will take.
      if (share < 1) progress.value = share;
      else progress.removeAttribute("value");
    };
    progress.hidden = false;
    try {
      return await upload(`${subject.path}/imports?${query}`, file, report, closed);
    } catch (problem) {
      if (!problem.question) problem.message = options.inPageWords(problem.message);
      throw problem;
    } finally {
      progress.hidden = true;
    }
  }

  async function read(file, closed) {
    const [query, before] = [options.query(), edits];
    patch(question);
    try {
      const answer = await post({ file, query: `${query}&dry_run=true` }, closed);
      if (edits !== before) return KEEP_OPEN;
      const metric = design.metrics.find(({ name }) => name === query.get("metric"));
      const adds = additions(answer, subject.latest, metric);
      patch(shown, preview(answer, subject, metric));
      if (answer.warnings.length) options.askForIds();
      if (adds) [previewed, submit.textContent] = [{ file, query, metric }, `Add ${adds}`];
    } catch (problem) {
      const asked = problem.question && options.ask(problem.question);
      if (!asked) throw problem;
      patch(question, el("p.notice", sentence(asked)));
    }
    return KEEP_OPEN;
  }

  async function commit(closed) {
    const { metric } = previewed;
    const answer = await post(previewed, closed)
      .catch((problem) => {
        if (problem.code !== "cancelled") throw problem;
        const detail = "It was cut short. If all of it had arrived, it is in the timeline.";
        throw new Problem(0, { detail });
      })
      .finally(subject.refresh);
    const headline = isRepeat(answer, subject.latest)
      ? "This file had already arrived, and it counts once."
      : `Added ${additions(answer, subject.latest, metric)}.`;
    return [
      el("p.headline", headline),
      el("p", plainly(answer.decision.summary, kindsOf(design).goal.words)),
      el("p.hint", "If it was the wrong file, an admin can void it in the timeline."),
    ];
  }
}

export function voidUpload(subject, { record, at, value }) {
  const noun = nounOf(subject.latest.design);
  const size = value.observations ? counted(value.observations, noun) : "data";
  openDialog({
    title: "Void this upload?",
    action: "Void it",
    danger: true,
    content: [
      el(
        "p",
        `The ${size} of ${moment(at)} will no longer count. A decision that rested on them is withdrawn.`,
      ),
      reasonField({ required: true }),
    ],
    async onSubmit({ note }) {
      const reason = required(note, "Say why.");
      await subject.send("POST", "/corrections", { observation_id: record, void: true, reason });
    },
  });
}
