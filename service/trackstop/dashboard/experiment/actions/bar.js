// The buttons beside an experiment's name.

import { el, patch } from "../../common/dom.js";
import { button } from "../../common/widgets.js";

export function actionBar(actions) {
  const pause = button("Pause", actions.confirmPause, "for-admin");
  const stop = button("Stop", actions.confirmStop, "for-admin");
  const reopen = button("Reopen", actions.confirmReopen, "for-admin");
  const others = [
    button("Upload", actions.openUpload, "for-write"),
    button("Export", actions.chooseExport),
    button("Duplicate", actions.duplicate, "for-admin"),
    button("Share", actions.share),
  ];
  return {
    element: el("div.actions", el("div", pause, stop, reopen, others)),
    update({ decision }) {
      pause.hidden = stop.hidden = decision.stop;
      reopen.hidden = !(decision.withdrawn || decision.reason === "manual");
      patch(pause, decision.state === "paused" ? "Resume" : "Pause");
    },
  };
}
