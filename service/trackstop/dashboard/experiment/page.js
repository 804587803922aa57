// One experiment, kept up to date.

import { EXPERIMENTS } from "../common/api.js";
import { stateBadge } from "../common/decision.js";
import { el, patch, setTitle } from "../common/dom.js";
import { liveFrame } from "../common/live.js";
import { poll } from "../common/poll.js";
import { breadcrumb, named } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { actionBar } from "./actions/bar.js";
import { actionsOn } from "./actions/index.js";
import { armsPanel } from "./arms.js";
import { designCard } from "./design.js";
import { firstSteps } from "./first-steps.js";
import { metricsCard } from "./metrics.js";
import { RECENT_EVENTS, timelinePanel } from "./timeline.js";
import { trafficCard } from "./traffic.js";
import { verdict } from "./verdict.js";
import { warnings } from "./warnings.js";

export function experimentPage(id, signal) {
  setTitle(id);
  const path = `${EXPERIMENTS}/${id}`;
  const content = el("div.stack");
  const frame = liveFrame(content);
  const paths = [path, `${path}/history`, `${path}/timeline?limit=${RECENT_EVENTS}`];
  let panels, shown, built;

  const refresh = poll(paths, {
    signal,
    onProblem: frame.showProblem,
    onData(experiment, history, timeline) {
      // The panels suit one design. An amendment can change it, and an id can be used again.
      const wanted = JSON.stringify([experiment.created_at, experiment.design]);
      if (shown !== wanted) {
        shown = wanted;
        built?.abort();
        built = new AbortController();
        panels = build(content, experiment, actions, AbortSignal.any([signal, built.signal]));
      }
      setTitle(experiment.name || id);
      frame.showContent();
      for (const panel of panels) panel.update(experiment, history.items, timeline);
    },
  });
  const actions = actionsOn(id, refresh);
  return el("div", breadcrumb(), frame.element);
}

/** A panel has an `element`, and an `update` that takes the experiment, its history and
 * the newest page of its timeline. */
function build(content, { design }, actions, signal) {
  const panels = [actions];
  const add = (panel) => {
    panels.push(panel);
    return panel.element;
  };
  const drawn = (render, selector = "div.slot") => {
    const element = el(selector);
    return add({ element, update: (...data) => patch(element, render(...data)) });
  };
  const { goal, method } = kindsOf(design);
  const ofGoal = goal.panels(design, method, signal).map(add);
  const charts = method.charts({
    add,
    drawn,
    design,
    signal,
    ofGoal,
    refresh: actions.refresh,
    noun: nounOf(design),
  });
  const withActions = (render) => (experiment) => render(experiment, actions);
  const arms = method.armsPanel?.({ drawn }) ?? add(armsPanel(design));
  content.replaceChildren(
    ...[
      el("header.page-head", drawn(heading, "div.heading"), add(actionBar(actions))),
      drawn(withActions(verdict)),
      drawn(withActions(warnings), "div.stack"),
      !method.hasOwnFirstSteps && drawn(firstSteps),
      goal.reference(design) ? [arms, drawn(metricsCard), charts] : [charts, arms],
      el(
        "div.columns",
        el("div.stack", drawn(withActions(trafficCard)), add(timelinePanel(actions))),
        drawn(withActions(designCard)),
      ),
    ]
      .flat(2)
      .filter(Boolean),
  );
  return panels;
}

function heading({ id, name, description, decision }) {
  return [
    el("div.title", el("h1", named(name?.trim() || id)), stateBadge(decision)),
    description && el("p.description", named(description)),
  ];
}
