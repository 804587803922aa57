// The model of a space, along the one or two parameters that the reader chooses.

import { EXPERIMENTS } from "../common/api.js";
import { el, patch } from "../common/dom.js";
import { plainPercent, unitsOf } from "../common/format.js";
import { poll } from "../common/poll.js";
import { renewable } from "../common/signals.js";
import { card, legend, menu, named } from "../common/widgets.js";
import { curve, map } from "./drawing.js";
import { valueText } from "./scale.js";

export function surfacePanel(design, signal) {
  const names = Object.keys(design.space);
  const units = unitsOf(design.reward);
  const [marks, picture, note] = [el("div"), el("div.plot"), el("p.hint")];
  const options = (word) => names.map((name) => [name, `${word}: ${name}`]);
  const across = menu("Across", options("Across"), { oninput: watch });
  const up = menu("Up", [["", "Up: the mean"], ...options("Up")], { oninput: watch });
  up.value = names[1] ?? "";
  const renew = renewable(signal);
  let experiment, surface;

  function watch() {
    if (up.value === across.value) up.value = "";
    const axes = new URLSearchParams({ x: across.value, ...(up.value && { y: up.value }) });
    poll([`${EXPERIMENTS}/${experiment.id}/surface?${axes}`], {
      signal: renew(),
      onProblem: (problem) => patch(note, problem.message),
      onData(latest) {
        surface = latest;
        draw();
      },
    });
  }

  function draw() {
    if (!surface || !picture.clientWidth) return;
    if (!surface.mean) {
      for (const each of [marks, note]) patch(each);
      return patch(picture, el("p.blank", "The model appears with the first outcomes."));
    }
    const arms = experiment.arms.filter((arm) => arm.observations);
    const width = picture.clientWidth;
    patch(picture, (surface.y ? map : curve)({ surface, design, arms, units, width }));
    patch(marks, legend(...modelMarks(), ["ring", "Sampled"], ["diamond", "Recommendation"]));
    const held = names
      .filter((name) => name !== surface.x.name && name !== surface.y?.name)
      .map((name, index) => [
        index > 0 && ", ",
        named(`${name}=${valueText(surface.point[name])}`),
      ]);
    const others = ["Held at ", held, ". The sampled points have other values of these too."];
    patch(note, held.length > 0 && others);
  }

  function modelMarks() {
    if (!surface.y) {
      return [
        ["line", "Model"],
        ["band", `${plainPercent(1 - design.delta)} band`],
      ];
    }
    const ends = [Math.min, Math.max].map((end) => units.mean(end(...surface.mean.flat())));
    if (design.goal.direction === "minimize") ends.reverse();
    return [["shades", `Model, from ${ends[0]} to ${ends[1]} (best)`]];
  }

  const resizing = new ResizeObserver(() => requestAnimationFrame(draw));
  resizing.observe(picture);
  signal.addEventListener("abort", () => resizing.disconnect());
  const toolbar = names.length > 1 && el("div.axes", across, up);
  const about = "The mean reward as the model sees it. A larger circle has more observations.";
  return {
    element: card("Surface", about, toolbar, marks, picture, note),
    update(latest) {
      const isFirst = !experiment;
      experiment = latest;
      if (isFirst) watch();
      else draw();
    },
  };
}
