// The buttons beside an experiment's name.

import { Problem } from "../../common/api.js";
import { el, patch } from "../../common/dom.js";
import { button } from "../../common/widgets.js";

export function actionBar(actions) {
  const failure = el("p.error", { role: "alert" });
  const pause = button("Pause", togglePause, "for-admin");
  const stop = button("Stop", actions.confirmStop, "for-admin");
  const reopen = button("Reopen", actions.confirmReopen, "for-admin");
  const upload = button("Upload", actions.openUpload, "for-write");
  const others = [
    button("Export", actions.chooseExport),
    button("Duplicate", actions.duplicate, "for-admin"),
  ];
  let state, busy, failedIn;

  async function togglePause(event) {
    // By the second click of a double click, the button may already say the opposite.
    if (busy || event.detail > 1) return;
    [busy, failure.textContent] = [true, ""];
    try {
      await actions.setPaused(state !== "paused");
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      [failure.textContent, failedIn] = [problem.message, problem.isOutage ? "outage" : state];
    } finally {
      busy = false;
    }
  }

  const buttons = el("div", pause, stop, reopen, upload, others);
  buttons.addEventListener("click", ({ target }) => target === pause || patch(failure));
  return {
    element: el("div.actions", buttons, failure),
    update({ decision }) {
      state = decision.state;
      // New data show that an outage is over, and another state that the refusal is out of date.
      if (failedIn !== state) patch(failure);
      pause.hidden = stop.hidden = decision.stop;
      reopen.hidden = !(decision.withdrawn || decision.reason === "manual");
      patch(pause, state === "paused" ? "Resume" : "Pause");
    },
  };
}
