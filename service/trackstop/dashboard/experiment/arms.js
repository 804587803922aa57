// The arms, a page at a time, so that thousands cost no more to draw than a few.

import { el, patch } from "../common/dom.js";
import { plainPercent } from "../common/format.js";
import { menu, paged, tableCard } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";
import { armTable } from "./arm-table.js";

const PAGE_SIZE = 20;
const FEW = 8;
const FILTERS = {
  All: () => true,
  "Still in": (arm) => !arm.eliminated,
  Eliminated: (arm) => arm.eliminated,
};

/** Each order is a score by which the lowest comes first. */
function ordersOf({ target, direction }) {
  const sign = direction === "minimize" ? 1 : -1;
  const merit = (mean) => (target == null ? sign * mean : Math.abs(mean - target));
  return {
    "As listed": () => 0,
    "Best first": (arm) => (arm.mean === null ? Number.MAX_VALUE : merit(arm.mean)),
    "Most sampled": (arm) => -arm.observations,
  };
}

export function armsPanel(design) {
  const { goal, method } = kindsOf(design);
  const orders = ordersOf(design.goal);
  const results = el("div");
  let experiment;
  let page = 0;

  const turnTo = (wanted) => {
    page = wanted;
    draw();
  };
  const oninput = () => turnTo(0);
  const choice = (label, choices) =>
    menu(label, Object.keys(choices).map((text) => [text, text]), { oninput });
  const search = el("input", {
    type: "search",
    placeholder: "Find by name",
    "aria-label": "Find by name",
    oninput,
  });
  const [filter, order] = [choice("Show", FILTERS), choice("Order", orders)];
  const isMany = design.arms.length > FEW;
  if (isMany && goal.compares) order.value = "Best first";

  function draw() {
    const [text, score] = [search.value.trim().toLowerCase(), orders[order.value]];
    const found = experiment.arms
      .filter((arm) => FILTERS[filter.value](arm) && arm.name.toLowerCase().includes(text))
      .sort((a, b) => score(a) - score(b));
    const [shown, pages] = paged(found, PAGE_SIZE, page, turnTo);
    // Every lift is against the reference, so it heads each page, whatever the search.
    const reference = experiment.arms.find(({ name }) => name === goal.reference(design));
    const rows = reference ? [reference, ...shown.filter((arm) => arm !== reference)] : shown;
    const table = shown.length ? armTable(rows, experiment) : el("p.blank", "Nothing matches.");
    patch(results, table, pages);
  }

  const toolbar = isMany && el("div.toolbar", search, filter, order);
  const level = design.delta < 1e-4 ? "over 99.99%" : plainPercent(1 - design.delta);
  const about = method.aboutIntervals(level, design);
  const element = tableCard(goal.words.arms, about, toolbar, results);
  return {
    element,
    update(latest) {
      experiment = latest;
      draw();
    },
  };
}
