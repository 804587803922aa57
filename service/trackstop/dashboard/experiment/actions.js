// Pause, stop, upload, export and delete.

import { download, EXPERIMENTS, Problem, send } from "../common/api.js";
import { openDialog } from "../common/dialog.js";
import { el, patch } from "../common/dom.js";
import { field } from "../common/form.js";
import { kindsOf } from "../kinds/registry.js";
import { openUpload } from "./upload.js";

export function actionBar(id, design, refresh) {
  const path = `${EXPERIMENTS}/${id}`;
  const failure = el("p.error", { role: "alert" });
  const button = (text, onclick) => el("button", { type: "button", onclick }, text);
  const pause = button("Pause");
  const stop = button("Stop", () => confirmStop(path, design, refresh));

  async function setPaused(paused) {
    failure.textContent = "";
    try {
      await send("PATCH", path, { paused });
      refresh();
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      failure.textContent = problem.message;
    }
  }

  const upload = button("Upload", () => openUpload(path, design, refresh));
  const save = button("Export", () => chooseExport(path, id));
  return {
    element: el("div.actions", el("div", pause, stop, upload, save), failure),
    update({ decision }) {
      const paused = decision.state === "paused";
      pause.hidden = stop.hidden = decision.stop;
      patch(pause, paused ? "Resume" : "Pause");
      pause.onclick = () => setPaused(!paused);
    },
  };
}

function confirmStop(path, design, refresh) {
  openDialog({
    title: "Stop this experiment?",
    action: "Stop for good",
    danger: true,
    content: [
      el(
        "p",
        kindsOf(design).method.stopping ??
          "It ends with the current leader and no guarantee, and cannot be started again. To hold it for a while, pause it instead.",
      ),
      field("Reason", {
        name: "note",
        pointer: "/note",
        hint: "Optional. It is kept in the history.",
      }),
    ],
    async onSubmit({ note }) {
      await send("POST", `${path}/stop`, { note: note.value.trim() || null });
      refresh();
    },
  });
}

function chooseExport(path, id) {
  const options = [
    ["csv", "CSV, for spreadsheets"],
    ["jsonl", "JSON Lines, for programs"],
  ];
  openDialog({
    title: "Export the record",
    action: "Download",
    content: [
      el(
        "p",
        "Every assignment, outcome and correction. Uploading the file to a new experiment gives the same totals.",
      ),
      field("Format", { name: "format", options }),
    ],
    onSubmit: ({ format }) =>
      download(`${path}/export?format=${format.value}`, `${id}.${format.value}`),
  });
}

export function confirmDelete(id) {
  openDialog({
    title: "Delete this experiment?",
    action: "Delete for good",
    danger: true,
    content: el(
      "p",
      "All its assignments and outcomes are deleted with it, and callers get errors from then on. Export it first to keep a copy.",
    ),
    async onSubmit() {
      await send("DELETE", `${EXPERIMENTS}/${id}`);
      location.hash = "#/";
    },
  });
}
