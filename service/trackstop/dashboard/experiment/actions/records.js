// The actions on an experiment as a record: export, rename, add a note, duplicate and delete.

import { download, send } from "../../common/api.js";
import { checkId, createOnce, randomText } from "../../common/creation.js";
import { openDialog } from "../../common/dialog.js";
import { el } from "../../common/dom.js";
import { field, reasonField, required, valueOf } from "../../common/form.js";
import { AS, tidy } from "../../common/typed.js";
import { listAddress } from "../../common/widgets.js";
import { kindsOf, nounOf } from "../../kinds/registry.js";

const text = (label, name, value, more) =>
  field(label, { name, pointer: `/${name}`, value, ...more });

export function chooseExport({ path, latest }) {
  const options = [
    ["csv", "CSV, for spreadsheets"],
    ["jsonl", "JSON Lines, for programs"],
  ];
  const about =
    "Every assignment, outcome and correction. Uploading the file to a new experiment gives the same totals.";
  openDialog({
    title: "Export the record",
    action: "Download",
    content: [el("p", about), field("Format", { name: "format", options })],
    onSubmit: ({ format: { value } }, closed) =>
      download(`${path}/export?format=${value}`, `${latest.id}.${value}`, closed),
  });
}

export function rename(subject) {
  const about = text("Description", "description", null, { tag: "textarea", rows: 3 });
  about.querySelector("textarea").value = subject.latest.description ?? "";
  openDialog({
    title: "Rename this experiment",
    action: "Save",
    content: [text("Name", "name", subject.latest.name), about],
    async onSubmit({ name, description }) {
      const labels = { name: valueOf(name) ?? null, description: valueOf(description) ?? null };
      await subject.send("PATCH", "", labels);
    },
  });
}

export function addNote(subject) {
  openDialog({
    title: "Add a note",
    action: "Add",
    content: text("Note", "note", null, { hint: "Such as a sale, a release or an outage." }),
    async onSubmit({ note }) {
      await subject.send("PATCH", "", { note: required(note) });
    },
  });
}

export function duplicate({ path, latest: { id, name, design } }) {
  const token = randomText(16);
  const { goal } = kindsOf(design);
  const isRate = design.reward.family === "bernoulli";
  const edge = (label, end) =>
    field(label, {
      name: end,
      pointer: `/layer/${end}`,
      as: AS.percent,
      value: tidy(100 * design.layer[end]),
    });
  const changes = [
    design.layer && [
      edge("Its part of the layer starts at", "from"),
      edge("Its part ends at", "to"),
    ],
    "epsilon" in design.goal &&
      field("Smallest difference that matters", {
        name: "epsilon",
        pointer: "/goal/epsilon",
        as: isRate ? AS.points : AS.money,
        value: tidy(design.goal.epsilon * (isRate ? 100 : 1)),
      }),
    text(`Budget of ${nounOf(design)}s`, "max_observations", design.max_observations, {
      as: AS.count,
      placeholder: "None",
    }),
    goal.live &&
      text("Minimum duration", "min_seconds", tidy(design.min_seconds / 86_400), { as: AS.days }),
  ];
  openDialog({
    title: "Duplicate this experiment",
    action: "Create the copy",
    content: [
      el("p", "The copy has the same design, apart from what you change here, and no data."),
      el(
        "div.fields",
        text("Name", "name", `${name?.trim() || id} (copy)`),
        text(
          "Id",
          "id",
          id.replace(/(?:-(\d{1,6}))?$/, (_, last = 1) => `-${Number(last) + 1}`),
        ),
        changes,
      ),
    ],
    async onSubmit(controls, closed) {
      const body = { id: valueOf(controls.id), name: valueOf(controls.name) ?? null };
      checkId(body.id);
      if (design.layer)
        body.layer = { ...design.layer, from: required(controls.from), to: required(controls.to) };
      if (controls.epsilon) body.goal = { ...design.goal, epsilon: valueOf(controls.epsilon) ?? 0 };
      for (const control of [controls.max_observations, controls.min_seconds].filter(Boolean))
        body[control.name] = valueOf(control) ?? null;
      const address = await createOnce(`${path}/clone`, body, token);
      if (closed.aborted) return `The copy “${body.id}” was created.`;
      location.hash = address;
    },
  });
}

export function confirmArchive(subject) {
  const about =
    "The result, the totals and the timeline stay, and it goes on serving. Each visitor's own records are removed for good, which frees their room. It then takes no outcome, correction or new phase. Export it first to keep them.";
  openDialog({
    title: "Archive this experiment?",
    action: "Archive for good",
    danger: true,
    cautious: true,
    content: [el("p", about), reasonField()],
    async onSubmit({ note }) {
      await subject.send("POST", "/archive", { note: valueOf(note) });
    },
  });
}

export function confirmDelete({ path }) {
  const about =
    "All its assignments and outcomes are deleted with it, and callers get errors from then on. Export it first to keep a copy.";
  openDialog({
    title: "Delete this experiment?",
    action: "Delete for good",
    danger: true,
    cautious: true,
    content: [el("p", about), reasonField({ keptIn: "the server's log" })],
    async onSubmit({ note }, closed) {
      const reason = valueOf(note);
      await send("DELETE", reason ? `${path}?${new URLSearchParams({ note: reason })}` : path);
      if (!closed.aborted) location.hash = listAddress();
    },
  });
}
