// The root moves, best first: each one's value, its playouts and the play that is expected.

import { el, patch } from "../../../common/dom.js";
import { count, interval, percent, unitsOf } from "../../../common/format.js";
import { cell, named, paged, tableCard } from "../../../common/widgets.js";
import { forest } from "../../../experiment/forest.js";

export const PAGE_SIZE = 10;

/** `open` shows the position that some moves lead to. */
export function movesPanel(design, open) {
  const { mean: format } = unitsOf(design.reward);
  const sign = design.goal.direction === "minimize" ? 1 : -1;
  const results = el("div");
  let experiment;
  let page = 0;

  function turnTo(wanted) {
    page = wanted;
    draw();
  }

  function draw() {
    const { moves, decision, arms } = experiment;
    const total = arms.reduce((sum, arm) => sum + arm.observations, 0) || 1;
    const leads = (move) => move.name === decision.recommendation;
    const rank = (move) => (move.value === null ? Number.MAX_VALUE : sign * move.value);
    const ranked = moves.toSorted((a, b) => leads(b) - leads(a) || rank(a) - rank(b));
    const [shown, pages] = paged(ranked, PAGE_SIZE, page, turnTo);
    const range = ({ value, low, high }) => ({ estimate: value, low, high });
    const plot = forest(shown.map(range), null, format);
    const row = (move) =>
      el(
        "tr",
        { class: move.settled && "eliminated" },
        el(
          "th",
          { scope: "row" },
          named(move.name),
          leads(move) && el("span.tag.lead", decision.confident ? "Chosen" : "Leading"),
          move.settled && el("span.tag", "Settled"),
        ),
        cell("Expected line", "line", steps(move.line, open)),
        cell("Playouts", "figure", [
          count(move.observations),
          el("small", percent(move.observations / total)),
        ]),
        cell("Value", "figure", [
          format(move.value),
          move.value !== null && el("small", interval(move, format)),
        ]),
        cell("Interval", "drawn", plot.marks(range(move))),
      );
    const head = el(
      "tr",
      el("th", "Move"),
      el("th", "Expected line"),
      el("th.figure", "Playouts"),
      el("th.figure", "Value"),
      el("th.drawn", "Interval", plot.scale()),
    );
    patch(results, el("table.stacked.arms", el("thead", head), el("tbody", shown.map(row))), pages);
  }

  const about = "A move's value is the mean of the leaf that the best play of both sides reaches.";
  const element = tableCard("Moves", about, results);
  return {
    element,
    update(latest) {
      experiment = latest;
      draw();
    },
  };
}

/** Each move of a line opens the position after it. The opponent's are outlined. */
export function steps(line, open) {
  const step = (name, depth) =>
    el(
      "li",
      el(
        "button.step",
        {
          type: "button",
          class: depth % 2 === 1 && "theirs",
          title: depth % 2 ? "The opponent's move" : "Our move",
          onclick: () => open(line.slice(0, depth + 1)),
        },
        named(name),
      ),
    );
  return el("ol.steps", line.map(step));
}
