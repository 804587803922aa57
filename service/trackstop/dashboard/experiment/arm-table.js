// One page of arms as a table. Its columns depend on the method and the goal.

import { el } from "../common/dom.js";
import { count, unitsOf } from "../common/format.js";
import { cell, named, tag } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { estimated } from "./figures.js";
import { forest } from "./forest.js";
import { failedBy } from "./metrics.js";

export function armTable(shown, experiment) {
  const columns = columnsOf(shown, experiment);
  const tags = tagger(experiment);
  const { goal } = kindsOf(experiment.design);
  const reference = goal.reference(experiment.design);
  const first = el("th", goal.words.arm);
  const head = columns.map(({ title, kind, below }) => el("th", { class: kind }, title, below));
  const row = (arm) =>
    el(
      "tr",
      { class: arm.name === reference ? "pinned" : arm.eliminated && "eliminated" },
      el("th", { scope: "row" }, named(arm.name), tags(arm)),
      columns.map(({ title, kind, content }) => cell(title, kind, content(arm))),
    );
  return el("table.stacked.arms", el("thead", el("tr", first, head)), el("tbody", shown.map(row)));
}

function columnsOf(shown, experiment) {
  const { design, arms } = experiment;
  const { goal, method } = kindsOf(design);
  const units = unitsOf(
    design.reward,
    shown.map((arm) => arm.mean),
  );
  const noun = nounOf(design);
  const total = arms.reduce((sum, arm) => sum + arm.observations, 0) || 1;
  const figure = (title, content) => ({ title, kind: "figure", content });
  const drawn = (title, rangeOf, reference, format) => {
    const plot = forest(shown.map(rangeOf), reference, format);
    return {
      title,
      kind: "drawn",
      below: plot.scale(),
      content: (arm) => plot.marks(rangeOf(arm)),
    };
  };
  const own = ({ mean, low, high }) => ({ estimate: mean, low, high });
  const size = (arm) => [
    count(arm.observations),
    arm.pending > 0 && el("small", `(${count(arm.pending)} pending)`),
  ];
  const mean = figure(units.noun, (arm) => estimated(own(arm), units.mean));
  const intervals = drawn("Interval", own, design.goal.target, units.mean);
  const builders = {
    figure,
    estimated,
    drawn,
    size,
    mean,
    intervals,
    total,
    units,
    noun,
    experiment,
  };
  return [...method.columns(builders), ...goal.columns(builders)];
}

function tagger(experiment) {
  const { design, decision, serve, disabled } = experiment;
  const { goal, method } = kindsOf(design);
  const final = method.isFinal(decision);
  const selected = new Set(decision.withdrawn || decision.held ? [] : decision.selected);
  const standing = { design, decision, final, selected };
  const off = new Set(disabled);
  const leading = final ? "Chosen" : !(decision.withdrawn || decision.held) && method.leadingTag;
  return (arm) =>
    [
      leading && goal.leads(arm, standing) && [leading, "lead"],
      ...goal.tags(arm, standing),
      arm.name === decision.next_dose && ["Next"],
      arm.name === serve && ["Served to everyone", "lead"],
      off.has(arm.name) && ["Switched off", "warn"],
      ...failedBy(arm).map((name) => [`Fails “${name}”`, "bad"]),
      arm.eliminated &&
        !off.has(arm.name) &&
        !decision.withdrawn &&
        method.eliminatedTag(arm, experiment),
    ]
      .filter(Boolean)
      .map(([text, style]) => tag(text, style));
}
