// Where the playouts went, one position at a time.

import { el, patch } from "../../../common/dom.js";
import { count, counted, unitsOf } from "../../../common/format.js";
import { card, named, paged } from "../../../common/widgets.js";
import { PAGE_SIZE, steps } from "./moves.js";

const isLeaf = (node) => typeof node === "string";

export function explorerPanel({ goal, reward }) {
  const { mean: format } = unitsOf(reward);
  const sign = goal.direction === "minimize" ? -1 : 1;
  const content = el("div.explorer", { tabindex: -1 });
  let arms;
  let path = [];
  let page = 0;

  /**
   * A node's minimax value, with the sign that makes higher better for us, or null with no data. It
   * adds the arms below the node to `seen`.
   */
  function score(node, depth, seen) {
    if (isLeaf(node)) {
      const arm = arms.get(node);
      seen.add(arm);
      return arm.mean === null ? null : sign * arm.mean;
    }
    const scores = Object.values(node).map((child) => score(child, depth + 1, seen));
    return best(scores, depth);
  }

  function best(scores, depth) {
    const known = scores.filter((each) => each !== null);
    const pick = depth % 2 ? Math.min : Math.max;
    return known.length ? known.reduce((a, b) => pick(a, b)) : null;
  }

  function open(moves) {
    // A leaf has no moves to list, so the position before it is shown.
    const node = moves.reduce((parent, name) => parent[name], goal.tree);
    [path, page] = [isLeaf(node) ? moves.slice(0, -1) : moves, 0];
    draw();
    content.focus();
  }

  function turnTo(wanted) {
    page = wanted;
    draw();
  }

  function draw() {
    const node = path.reduce((parent, name) => parent[name], goal.tree);
    const children = Object.entries(node).map(([name, child]) => {
      const seen = new Set();
      const value = score(child, path.length + 1, seen);
      const playouts = [...seen].reduce((sum, arm) => sum + arm.observations, 0);
      return { name, child, value, playouts, leaves: seen.size };
    });
    const values = children.map((each) => each.value);
    const expected = children.find((each) => each.value === best(values, path.length));
    children.sort((a, b) => b.playouts - a.playouts);
    const [shown, pages] = paged(children, PAGE_SIZE, page, turnTo);
    const bar = (entry) => {
      const { name, child, value, playouts, leaves } = entry;
      const onclick = () => open([...path, name]);
      const width = `${(100 * playouts) / (children[0].playouts || 1)}%`;
      return el(
        "li",
        el(
          "div.label",
          el(
            "div.move",
            isLeaf(child) ? named(name) : el("button.link", { type: "button", onclick }, named(name)),
            value !== null && entry === expected && el("span.tag.lead", "Expected"),
            !isLeaf(child) && el("small", leaves === 1 ? "1 leaf" : `${count(leaves)} leaves`),
          ),
          el(
            "span",
            counted(playouts, "playout"),
            value !== null && el("small", ` · value ${format(sign * value)}`),
          ),
        ),
        el("div.track", el("div.fill", { style: { width } })),
      );
    };
    patch(
      content,
      el(
        "nav.position",
        { "aria-label": "Position" },
        el("button.step", { type: "button", onclick: () => open([]) }, "Start"),
        steps(path, open),
        el("small", path.length % 2 ? "The opponent moves" : "We move"),
      ),
      el("ul.shares", shown.map(bar)),
      pages,
    );
  }

  return {
    element: card("Where the playouts went", "Choose a move to see the replies to it.", content),
    open,
    update(experiment) {
      arms = new Map(experiment.arms.map((arm) => [arm.name, arm]));
      draw();
    },
  };
}
