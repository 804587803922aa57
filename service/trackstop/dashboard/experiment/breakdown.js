// The results by segment, and the provisional ones that include visitors whose windows are open.

import { el, patch } from "../common/dom.js";
import { checkbox } from "../common/form.js";
import { count, counted, interval, percent, signed, unitsOf } from "../common/format.js";
import { poll } from "../common/poll.js";
import { renewable } from "../common/signals.js";
import { plainly } from "../common/vocabulary.js";
import { cell, menu, named, tableCard, tag } from "../common/widgets.js";
import { kindsOf } from "../kinds/registry.js";
import { pendingNow } from "./figures.js";

const MOST_ARMS = 10;

export const hasBreakdown = (design) =>
  Boolean(kindsOf(design).goal.reference(design) && (design.segments?.length || design.window));

export function breakdownPanel(path, { design, decision }, signal) {
  const { segments = [], metrics } = design;
  const by = menu("Divide by", [...segments.map((name) => [name, `By ${name}`]), ["", "Everyone"]]);
  const metric = menu("Measure", [["", "The outcome"], ...metrics.map(({ name }) => [name, name])]);
  // With no segments, the closed windows alone would only repeat the table of variants.
  const early = checkbox("Include open windows", {
    checked: !segments.length || !decision.observations,
  });
  const results = el("div");
  const renew = renewable(signal);
  let isWatching = false;

  function watch() {
    const asked = {
      by: by.value,
      metric: metric.value,
      provisional: design.window && early.control.checked,
    };
    const query = new URLSearchParams(Object.entries(asked).filter(([, value]) => value));
    poll([`${path}/results?${query}`], {
      signal: renew(),
      interval: 3000,
      onProblem: (problem) => patch(results, el("p.blank", problem.message)),
      onData: (found) => patch(results, shown(found, design)),
    });
  }

  const toolbar = el(
    "div.toolbar",
    { oninput: watch },
    segments.length > 0 && by,
    metrics.length > 0 && metric,
    segments.length > 0 && design.window && early,
  );
  const element = segments.length
    ? tableCard("Segments", "They are reported, and never decide.", toolbar, results)
    : tableCard(
        "Provisional results",
        "With the visitors who may yet convert. Only closed windows decide.",
        toolbar,
        results,
      );
  return {
    element,
    update(experiment) {
      const hasSegments = segments.length && experiment.decision.observations;
      element.hidden = !pendingNow(experiment) && !hasSegments;
      if (element.hidden) renew();
      else if (!isWatching) watch();
      isWatching = !element.hidden;
    },
  };
}

function shown(
  { by, metric, provisional, segments, differs, summary, warnings, reference },
  design,
) {
  const { words } = kindsOf(design).goal;
  const { reward } = design.metrics.find(({ name }) => name === metric) ?? design;
  const units = unitsOf(reward);
  const estimated = (range, format) =>
    range?.estimate == null
      ? "–"
      : [
          format(range.estimate),
          (range.low ?? range.high) != null && el("small", `(${interval(range, format)})`),
        ];
  const columns = {
    Visitors: ({ observations, pending }) => [
      count(observations),
      pending > 0 &&
        el("small", `(${count(pending)} ${provisional ? "still open" : "more pending"})`),
    ],
    [units.noun]: ({ mean }) => units.mean(mean),
    Lift: ({ lift }) => estimated(lift, signed(percent)),
    Difference: ({ difference }) => estimated(difference, units.difference),
  };
  const row = (arm) =>
    el(
      "tr",
      el("th", { scope: "row" }, named(arm.name)),
      Object.entries(columns).map(([title, content]) => cell(title, "figure", content(arm))),
    );
  const group = ({ value, arms }) => {
    const ranked = arms.toSorted(
      (a, b) =>
        (b.name === reference) - (a.name === reference) ||
        (arms.length > MOST_ARMS && b.observations - a.observations),
    );
    const others = arms.length - MOST_ARMS;
    return el(
      "tbody",
      by !== null &&
        el(
          "tr.group",
          el("th", { scope: "rowgroup", colspan: 5 }, value === null ? `No ${by}` : named(value)),
        ),
      ranked.slice(0, MOST_ARMS).map(row),
      others > 0 &&
        el(
          "tr",
          el("td.hint", { colspan: 5 }, `And ${counted(others, "other")}, with fewer visitors.`),
        ),
    );
  };
  const head = el(
    "tr",
    el("th", words.arm),
    Object.keys(columns).map((title) => el("th.figure", title)),
  );
  return [
    el("p.inset", differs && tag("The effect differs", "lead"), " ", plainly(summary, words)),
    el(
      "div.inset.slot",
      warnings.map(({ message }) => el("p.notice", plainly(message, words))),
    ),
    el("table.stacked.metrics", el("thead", head), segments.map(group)),
  ];
}
