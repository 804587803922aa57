// Where a design's values come from, and who takes part, in words.

import { conditionInWords } from "../common/conditions.js";
import { plainPercent } from "../common/format.js";

/** Whether the reward is an event, so that stock SDKs assign and report. */
export const isFed = (design) => design.reward.event !== undefined;

/** For a reward or a metric's reward that names an event. */
export function sourceInWords({ family, event, value, where }) {
  const which = where ? ` where ${conditionInWords(where)}` : "";
  if (value) return `the sum of “${value}” over their “${event}” events${which}`;
  if (family === "bernoulli") return `whether they send the event “${event}”${which}`;
  return `the number of their “${event}” events${which}`;
}

export const layerInWords = ({ id, from, to }) =>
  `${plainPercent(from)} to ${plainPercent(to)} of the layer “${id}”`;

/** The attributes that the site must give with each visitor. */
export function attributesOf({ audience, segments = [] }) {
  const read = (condition) =>
    Object.entries(condition).flatMap(([name, inner]) =>
      name.startsWith("$") ? [inner].flat().flatMap(read) : [name.split(".")[0]],
    );
  return [...new Set([...read(audience ?? {}), ...segments])];
}

/** The reward and each metric that takes values of its own. The reward has no `name`. */
export const seriesOf = (design) => [
  { reward: design.reward },
  ...design.metrics.filter(({ ratio }) => !ratio),
];
