// The statistic against its threshold, as observations have come in.

import { compact, counted, moment, number, sentence } from "../common/format.js";
import { card, legend } from "../common/widgets.js";
import { axis, chart, colour, dashes, sideAxis, WHOLE_STEPS } from "./chart.js";

export function evidencePanel(signal, noun = "observation") {
  let looks = [];
  const ticks = (_, values) => values.map((value) => compact(value));
  const newest = (plot) => [plot.data[0].length - 1];
  const endPoint = (name) => ({ show: true, filter: newest, size: 8, fill: colour(name) });
  const drawing = chart({
    signal,
    label: `The statistic and its threshold, by number of ${noun}s`,
    empty: "The evidence appears here once there are outcomes to compare.",
    scales: {
      x: { time: false, range: ({ data }) => [0, Math.max(data[0].at(-1) ?? 0, 10)] },
      y: { range: (_, low, high) => [Math.min(low, 0), Math.max(high, 1) * 1.1] },
    },
    axes: [
      axis({
        label: `${sentence(noun)}s`,
        values: ticks,
        incrs: WHOLE_STEPS,
        space: 70,
        grid: { show: false },
      }),
      sideAxis({ values: ticks, space: 26 }),
    ],
    series: [
      {},
      {
        stroke: colour("contrast"),
        width: 2,
        dash: dashes(),
        spanGaps: true,
        points: endPoint("contrast"),
      },
      {
        stroke: colour("accent"),
        fill: colour("accent-wash"),
        width: 2,
        points: endPoint("accent"),
      },
    ],
    describe(index) {
      const { at, observations, statistic, threshold } = looks[index];
      const when = `${counted(observations, noun)}${at ? `, ${moment(at)}` : ""}`;
      return `${number(statistic)} against ${number(threshold)} at ${when}`;
    },
  });
  return {
    element: card(
      "Evidence",
      "The experiment stops when its weakest comparison reaches the threshold.",
      legend(["line", "Statistic"], ["dashed", "Threshold"]),
      drawing.element,
    ),
    update({ decision }, history) {
      looks = ascending([...history, decision].filter((look) => look.statistic !== null));
      drawing.show(
        ["observations", "threshold", "statistic"].map((name) => looks.map((look) => look[name])),
      );
    },
  };
}

/**
 * Keeps the counts rising. After a correction has lowered the count, the earlier looks with a
 * higher one no longer describe the data, and are dropped.
 */
function ascending(looks) {
  const kept = [];
  for (const look of looks) {
    while (kept.length && kept.at(-1).observations >= look.observations) kept.pop();
    kept.push(look);
  }
  return kept;
}
