// The buttons beside an experiment's name.

import { el, patch } from "../../common/dom.js";
import { button } from "../../common/widgets.js";
import { kindsOf } from "../../kinds/registry.js";

export function actionBar(actions) {
  const pause = button("Pause", actions.confirmPause, "for-admin");
  const stop = button("Stop", actions.confirmStop, "for-admin");
  const reopen = button("Reopen", actions.confirmReopen, "for-admin");
  const phase = button("New phase", actions.startPhase, "for-admin");
  const upload = button("Upload", actions.openUpload, "for-write");
  const others = [
    button("Export", actions.chooseExport),
    button("Duplicate", actions.duplicate, "for-admin"),
    button("Share", actions.share),
  ];
  return {
    element: el("div.actions", el("div", pause, stop, reopen, phase, upload, others)),
    update({ decision, design }) {
      upload.hidden = Boolean(decision.archived);
      phase.hidden = upload.hidden || !kindsOf(design).goal.reference(design);
      pause.hidden = stop.hidden = decision.stop;
      reopen.hidden = upload.hidden || !(decision.withdrawn || decision.reason === "manual");
      patch(pause, decision.state === "paused" ? "Resume" : "Pause");
    },
  };
}
