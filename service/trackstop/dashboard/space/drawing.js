// The surface as SVG: a curve with its band along one parameter, or a map over two.

import { roundValues, scaleOf, tickText, valueText } from "./scale.js";

const HEIGHT = 320;
const MARGIN = { top: 12, right: 24, bottom: 44 };

function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const tip = (text) => svg("title", {}, text);

/**
 * Draws two axes, each given as `{ name, place, ticks, text }`. `draw` adds the content, and gets
 * the functions that turn values and shares into pixels.
 */
function frame(width, label, across, up, draw) {
  const upTicks = up.ticks(6);
  const left = 34 + 7 * Math.max(...upTicks.map((value) => up.text(value).length));
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const alongX = (share) => left + share * (right - left);
  const alongY = (share) => bottom - share * (bottom - MARGIN.top);
  const x = (value) => alongX(across.place(value));
  const y = (value) => alongY(up.place(value));
  return svg(
    "svg.surface",
    { width, height: HEIGHT, viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    upTicks.flatMap((value) => [
      svg("line.rule", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text.side", { x: left - 8, y: y(value) + 4 }, up.text(value)),
    ]),
    across
      .ticks(Math.max(width / 90, 3))
      .map((value) => svg("text", { x: x(value), y: bottom + 20 }, tickText(value))),
    svg("text", { x: alongX(0.5), y: HEIGHT - 4 }, across.name),
    svg("text", { transform: `translate(12 ${alongY(0.5)}) rotate(-90)` }, up.name),
    draw({ x, y, alongX, alongY }),
  );
}

function sampled(arms, units, position) {
  const most = Math.max(...arms.map((arm) => arm.observations), 4);
  return arms.map((arm) =>
    svg(
      "circle.sampled",
      { ...position(arm), r: 2 + 5 * Math.sqrt(arm.observations / most) },
      tip(`${arm.name}: ${units.mean(arm.mean)} from ${arm.observations}`),
    ),
  );
}

const diamond = (x, y) =>
  svg("path.recommended", { d: `M${x} ${y - 8}l8 8l-8 8l-8-8z` }, tip("Recommendation"));

export function curve({ surface, design, arms, units, width }) {
  const { point, mean, low, high } = surface;
  const { name, values } = surface.x;
  const parameter = design.space[name];
  // Only in one dimension do the sampled points lie on the curve's own line.
  const alone = Object.keys(design.space).length === 1;
  const [least, most] = [Math.min(...low), Math.max(...high)];
  const pad = 0.15 * (most - least) || Math.abs(most) * 1e-6 || 1;
  const [bottom, top] = [least - pad, most + pad];
  const floor = design.reward.family === "bernoulli" ? 0 : -Infinity;
  const up = {
    name: units.noun,
    place: (value) => Math.min(Math.max((value - bottom) / (top - bottom), 0), 1),
    ticks: (room) => roundValues(Math.max(bottom, floor), top, room),
    text: floor ? tickText : units.plain,
  };
  const label = `The model's mean along ${name}, with ${valueText(point[name])} recommended`;
  return frame(width, label, { name, ...scaleOf(parameter) }, up, ({ x, y, alongY }) => {
    const through = (heights) => values.map((value, index) => `${x(value)},${y(heights[index])}`);
    const bar = (value, index) => [
      svg("line.interval", { x1: x(value), x2: x(value), y1: y(low[index]), y2: y(high[index]) }),
      svg("circle.estimate", { cx: x(value), cy: y(mean[index]), r: 4 }),
    ];
    const model = parameter.choices
      ? values.flatMap(bar)
      : [
          svg("polygon.band", { points: [...through(high), ...through(low).reverse()].join(" ") }),
          svg("polyline.estimate", { points: through(mean).join(" ") }),
        ];
    const position = (arm) => ({ cx: x(arm.point[name]), cy: alone ? y(arm.mean) : alongY(0) });
    const chosen = diamond(x(point[name]), y(mean[values.indexOf(point[name])]));
    return [...model, ...sampled(arms, units, position), chosen];
  });
}

/** Where each cell begins and ends, as shares: halfway to its neighbours. */
function edges(values, { place }) {
  const places = values.map(place);
  return [0, ...places.slice(1).map((share, index) => (share + places[index]) / 2), 1];
}

export function map({ surface, design, arms, units, width }) {
  const { point, mean } = surface;
  const [across, up] = [surface.x, surface.y].map(({ name, values }) => {
    const scale = scaleOf(design.space[name]);
    return { name, values, text: tickText, edges: edges(values, scale), ...scale };
  });
  const [least, most] = [Math.min(...mean.flat()), Math.max(...mean.flat())];
  const merit = (value) => {
    const share = (value - least) / (most - least || 1);
    return design.goal.direction === "minimize" ? 1 - share : share;
  };
  const label = `The model's mean over ${across.name} and ${up.name}`;
  return frame(width, label, across, up, ({ x, y, alongX, alongY }) => {
    const [xs, ys] = [across.edges.map(alongX), up.edges.map(alongY)].map((e) => e.map(Math.round));
    const cell = (value, column, row) =>
      svg(
        "rect.cell",
        {
          x: xs[column],
          y: ys[row + 1],
          width: xs[column + 1] - xs[column],
          height: ys[row] - ys[row + 1],
          // Squared, so that the differences near the best stand out.
          "fill-opacity": (0.04 + 0.86 * merit(value) ** 2).toFixed(3),
        },
        tip(
          `${valueText(across.values[column])}, ${valueText(up.values[row])}: ${units.mean(value)}`,
        ),
      );
    const position = (arm) => ({ cx: x(arm.point[across.name]), cy: y(arm.point[up.name]) });
    return [
      ...mean.flatMap((cells, row) => cells.map((value, column) => cell(value, column, row))),
      ...sampled(arms, units, position),
      diamond(x(point[across.name]), y(point[up.name])),
    ];
  });
}
