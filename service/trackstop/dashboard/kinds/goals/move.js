// The best move in a game tree. At depth 2, the variant whose worst segment is best.

import { el } from "../../common/dom.js";
import { invalid } from "../../common/form.js";
import { count, unitsOf } from "../../common/format.js";
import { evidencePanel } from "../../experiment/evidence.js";
import { sequential } from "../methods/sequential.js";
import { comparison, extreme } from "./comparison.js";
import { explorerPanel } from "./move/explorer.js";
import { movesPanel } from "./move/moves.js";

const RULE = "tree_search";

export const move = {
  ...comparison,
  kind: "move",
  title: "Find the best move",
  meaning: "In a game tree, or against the worst segment. Write each arm as its moves: A / phone.",
  words: { ...comparison.words, arm: "Leaf", arms: "Leaves", leader: "Leading move" },
  exampleArms: "A / phone\nA / desktop\nB / phone\nB / desktop",
  aim: ({ goal }) => `The move whose worst case has the ${extreme(goal)} mean`,

  complete(design) {
    design.goal.tree = treeOf(design.arms);
    if (design.sampling.rule === "tracking") design.sampling.rule = RULE;
  },
  suppose({ arms, reward }, mean, better) {
    const { plain } = unitsOf(reward);
    const [first] = movesOf(arms[0]);
    return {
      means: arms.map((arm) => (movesOf(arm)[0] === first ? better : mean)),
      words: `every leaf below “${first}” averages ${plain(better)} and the rest ${plain(mean)}`,
    };
  },

  panels: (design) => {
    const explorer = explorerPanel(design);
    return [movesPanel(design, explorer.open), explorer];
  },
  // A leaf may bear a root move's name without being that move.
  leads: () => false,

  method: {
    ...sequential,
    figures(experiment, goal) {
      const open = experiment.moves.filter((each) => !each.settled).length;
      const standing = ["Moves still in", `${count(open)} of ${count(experiment.moves.length)}`];
      return [...sequential.figures(experiment, goal).slice(0, -1), standing];
    },
    charts: ({ add, signal, ofGoal: [moves, explorer] }) => [
      moves,
      el("div.columns", explorer, add(evidencePanel(signal))),
    ],
    designRows: (design) =>
      design.sampling.rule === RULE
        ? sequential.designRows(design).with(0, ["Sampling", "The cheapest proof first"])
        : sequential.designRows(design),
  },
};

const movesOf = (arm) => arm.split("/").map((name) => name.trim());

function treeOf(arms) {
  // With no prototype, any text can be a move's name.
  const root = Object.create(null);
  for (const arm of arms) {
    const moves = movesOf(arm);
    const last = moves.pop();
    const clash = () => invalid("/arms", `“${arm}” repeats or continues another line's moves.`);
    if (!last || moves.includes("")) throw invalid("/arms", `“${arm}” has a move with no name.`);
    let node = root;
    for (const name of moves) {
      node = node[name] ??= Object.create(null);
      if (typeof node === "string") throw clash();
    }
    if (last in node) throw clash();
    node[last] = arm;
  }
  if (Object.keys(root).length < 2) throw invalid("/arms", "Give at least two first moves.");
  return root;
}
