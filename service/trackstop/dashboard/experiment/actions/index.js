// Everything that a person can do to one experiment.

import { EXPERIMENTS, send } from "../../common/api.js";
import { openUpload, voidUpload } from "../upload/dialog.js";
import * as answers from "./answers.js";
import * as course from "./course.js";
import { startPhase } from "./phases.js";
import * as records from "./records.js";
import { share } from "./sharing.js";
import * as traffic from "./traffic.js";

const ALL = {
  ...answers,
  ...course,
  ...records,
  ...traffic,
  share,
  startPhase,
  openUpload,
  voidUpload,
};

/**
 * Each action's first argument is the subject: the experiment's `path`, its `latest` state and
 * `timeline`, and `send`, which makes a request below that path and then redraws the page.
 */
export function actionsOn(id, refresh) {
  const path = `${EXPERIMENTS}/${id}`;
  const subject = {
    path,
    refresh,
    send: (method, route, body) => send(method, path + route, body).finally(refresh),
  };
  const bind = ([name, action]) => [name, action.bind(null, subject)];
  return {
    ...Object.fromEntries(Object.entries(ALL).map(bind)),
    path,
    refresh,
    update: (latest, _, timeline) => Object.assign(subject, { latest, timeline }),
  };
}
