// Telling a colleague: a summary to paste, the report as a file, a link, or paper.

import { download, request, unreachable } from "../../common/api.js";
import { copyable } from "../../common/copying.js";
import { KEEP_OPEN, openDialog } from "../../common/dialog.js";
import { el, patch } from "../../common/dom.js";
import { button } from "../../common/widgets.js";

export function share({ path, latest: { id } }) {
  const summary = el("div", el("p.hint", "Writing the summary…"));
  const print = () => {
    dialog.close();
    window.print();
  };
  const dialog = openDialog({
    title: "Share this result",
    action: "Download the report",
    back: "Close",
    extra: button("Print this page", print, "aside"),
    content: [
      el(
        "p",
        "The report is one file that opens anywhere, with no key. The summary is for a message or a ticket.",
      ),
      summary,
      el(
        "p.hint",
        "Whoever can reach this server, with a key if it needs one, can follow it live:",
      ),
      copyable("the link", new URL(`#/experiments/${id}`, location.href).href),
    ],
    async onSubmit(_, closed) {
      await download(`${path}/report`, `${id}-report.html`, closed);
      return KEEP_OPEN;
    },
  });
  dialog.classList.add("roomy");
  request(`${path}/report?format=markdown`)
    .then((response) => response.text().catch(unreachable))
    .then(
      (text) => patch(summary, copyable("the summary", text)),
      (problem) => patch(summary, el("p.error", `There is no summary. ${problem.message}`)),
    );
}
