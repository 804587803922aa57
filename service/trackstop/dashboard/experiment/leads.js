// The changes of leader, as events in the timeline.

import { el } from "../common/dom.js";
import { named } from "../common/widgets.js";

/** A control is recommended until something beats it, which is not the same as leading. */
export function leadEvents(looks, control) {
  const isNew = ({ recommendation: arm }, index) =>
    arm !== null && arm !== control && arm !== looks[index - 1]?.recommendation;
  return looks.filter(isNew).map(({ at, observations, recommendation }) => ({
    at,
    observations,
    text: [el("strong", named(recommendation)), " took the lead."],
  }));
}
