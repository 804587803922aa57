// Each dose's observed mean and interval, against the target.

import { el } from "../common/dom.js";
import { counted, interval, unitsOf } from "../common/format.js";
import { card, legend, named } from "../common/widgets.js";
import { axisLabels, doseNames, usesLevels } from "../trial/labels.js";
import { axis, chart, colour, dashes, nameLabels, sideAxis } from "./chart.js";

export function curvePanel(design, method, signal) {
  const { title, explanation, fitted } = method.curve;
  const { target } = design.goal;
  const units = unitsOf(design.reward);
  const names = doseNames(design);
  let arms = [];

  function range() {
    if (design.reward.family === "bernoulli") return [0, 1];
    const values = [target, ...arms.flatMap(({ mean }) => mean ?? [])];
    return uPlot.rangeNum(Math.min(...values), Math.max(...values), 0.3, true);
  }

  function drawBehind(plot) {
    const { ctx, bbox } = plot;
    const [top, bottom] = [bbox.top, bbox.top + bbox.height];
    const height = (value) => Math.min(Math.max(plot.valToPos(value, "y", true), top), bottom);
    const line = (from, to) => {
      ctx.beginPath();
      ctx.moveTo(...from);
      ctx.lineTo(...to);
      ctx.stroke();
    };
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour("accent-soft")(), lineWidth: 6 * devicePixelRatio });
    arms.forEach(({ observations, low, high }, position) => {
      const x = plot.valToPos(position, "x", true);
      if (observations) line([x, height(low ?? -Infinity)], [x, height(high ?? Infinity)]);
    });
    Object.assign(ctx, { strokeStyle: colour("contrast")(), lineWidth: 2 * devicePixelRatio });
    ctx.setLineDash(dashes());
    line([bbox.left, height(target)], [bbox.left + bbox.width, height(target)]);
    ctx.restore();
  }

  const drawing = chart({
    signal,
    label: `${title}, against the target of ${units.plain(target)}`,
    scales: { x: { time: false, range: [-0.5, design.arms.length - 0.5] }, y: { range } },
    axes: [
      axis({
        label: "Dose",
        grid: { show: false },
        space: 52,
        ...nameLabels(axisLabels(names)),
      }),
      sideAxis({ values: (_, values) => values.map(units.plain) }),
    ],
    series: [
      {},
      { stroke: colour("accent"), width: 2, spanGaps: true, points: { show: false } },
      {
        stroke: colour("accent"),
        paths: () => null,
        points: { show: true, size: 10, fill: colour("accent") },
      },
    ],
    hooks: { drawAxes: [drawBehind] },
    describe(index) {
      const arm = arms[index];
      if (!arm.observations) return `${arm.name}: not tried`;
      const size = counted(arm.observations, method.noun);
      return `${arm.name}: ${units.mean(arm.mean)} of ${size}, ${interval(arm, units.mean)}`;
    },
  });
  const marks = [
    ["dot", "Observed"],
    ["band", "Interval"],
    ["dashed", `Target, ${units.plain(target)}`],
  ];
  if (fitted) marks.splice(2, 0, ["line", "Fitted"]);
  const key = usesLevels(names) && el("ol.dose-key", names.map((name) => el("li", named(name))));
  return {
    element: card(title, explanation, legend(...marks), drawing.element, key),
    update(experiment) {
      arms = experiment.arms;
      const curve = arms.map((arm) => (fitted ? arm.estimate : arm.mean));
      drawing.show([[...arms.keys()], curve, arms.map((arm) => arm.mean)]);
    },
  };
}
