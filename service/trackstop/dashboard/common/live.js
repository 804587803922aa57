// The frame around polled content: loading, refused, not found, and the server being down.

import { el, patch } from "./dom.js";
import { askForKey } from "./key-dialog.js";
import { storedKey } from "./key.js";
import { backToList, button, emptyState } from "./widgets.js";

export function liveFrame(content) {
  const status = el("div", { role: "status" }, el("div.loading", el("span.spinner"), "Loading…"));
  const element = el("div", status, content);
  content.hidden = true;
  return {
    element,
    showContent() {
      patch(status);
      content.hidden = false;
      content.classList.remove("stale");
    },
    showProblem(problem) {
      // During an outage the last figures are still worth reading.
      content.hidden ||= !problem.isOutage;
      content.classList.add("stale");
      const notice = `${problem.message} These figures may be out of date. Trying again…`;
      patch(status, content.hidden ? explain(problem) : el("p.notice.outage", notice));
    },
  };
}

function explain(problem) {
  if (problem.needsKey) {
    return emptyState(
      storedKey() ? "The server no longer accepts your key" : "This server needs an API key",
      "Whoever runs it can give you one. A key with the read role is enough for looking.",
      button("Enter a key", askForKey, "primary"),
    );
  }
  if (problem.code === "unknown_experiment") {
    const cause = "It may have been deleted, or the address may be mistyped.";
    return emptyState("There is no such experiment", cause, backToList());
  }
  const title = problem.isOutage ? "The server is not answering" : "The server refused";
  return emptyState(title, `${problem.message} This page keeps trying by itself.`);
}
