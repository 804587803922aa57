// One experiment, kept up to date.

import { EXPERIMENTS } from "../common/api.js";
import { isEarlierPhase, stateBadge } from "../common/decision.js";
import { el, patch, setTitle } from "../common/dom.js";
import { liveFrame } from "../common/live.js";
import { poll } from "../common/poll.js";
import { renewable } from "../common/signals.js";
import { breadcrumb, named, tag } from "../common/widgets.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { invitation, setupParts } from "../setup/page.js";
import { actionBar } from "./actions/bar.js";
import { actionsOn } from "./actions/index.js";
import { armsPanel } from "./arms.js";
import { breakdownPanel, hasBreakdown } from "./breakdown.js";
import { designCard } from "./design.js";
import { metricsCard } from "./metrics.js";
import { earlierPhase, phasesCard } from "./phases.js";
import { RECENT_EVENTS, timelinePanel } from "./timeline.js";
import { trafficCard } from "./traffic.js";
import { verdict } from "./verdict.js";
import { warnings } from "./warnings.js";

const VIEWS = {
  results: { title: "Results", address: "", parts: resultParts },
  setup: { title: "Set-up", address: "/setup", parts: setupParts },
};

export function experimentPage(id, view, signal) {
  setTitle(id);
  const path = `${EXPERIMENTS}/${id}`;
  const content = el("div.stack", { class: isEarlierPhase(id) && "read-only" });
  const frame = liveFrame(content);
  const paths = [path, `${path}/history`, `${path}/timeline?limit=${RECENT_EVENTS}`];
  const renew = renewable(signal);
  let panels, shown;

  const refresh = poll(paths, {
    signal,
    onProblem: frame.showProblem,
    onData(experiment, history, timeline) {
      // The panels suit one design. An amendment can change it, and an id can be used again.
      const wanted = JSON.stringify([
        experiment.created_at,
        experiment.decision.phase,
        experiment.design,
      ]);
      if (shown !== wanted) {
        shown = wanted;
        panels = build(content, VIEWS[view], { experiment, actions, signal: renew() });
      }
      setTitle(experiment.name || id);
      frame.showContent();
      for (const panel of panels) panel.update(experiment, history.items, timeline);
    },
  });
  const actions = actionsOn(id, refresh);
  return el("div", breadcrumb(), frame.element);
}

/**
 * A panel has an `element`, and an `update` that takes the experiment, its history and the newest
 * page of its timeline. A view's parts `add` a panel, or have one `drawn` by a function.
 */
function build(content, view, given) {
  const { experiment, actions } = given;
  const panels = [actions];
  const add = (panel) => {
    panels.push(panel);
    return panel.element;
  };
  const drawn = (render, selector = "div.slot") => {
    const element = el(selector);
    return add({ element, update: (latest) => patch(element, render(latest, actions)) });
  };
  const tab = (each) =>
    el(
      "a",
      {
        href: `#/experiments/${experiment.id}${each.address}`,
        "aria-current": each === view && "page",
      },
      each.title,
    );
  const parts = [
    el("header.page-head", drawn(heading, "div.heading"), add(actionBar(actions))),
    isEarlierPhase(experiment.id)
      ? earlierPhase(experiment)
      : el("nav.tabs", { "aria-label": "Views" }, Object.values(VIEWS).map(tab)),
    view.parts({ ...given, add, drawn }),
  ];
  content.replaceChildren(...parts.flat(3).filter(Boolean));
  return panels;
}

function resultParts({ experiment, actions, add, drawn, signal }) {
  const { design, decision } = experiment;
  const { goal, method } = kindsOf(design);
  const ofGoal = goal.panels(design, method, signal).map(add);
  const { refresh } = actions;
  const charts = method.charts({
    add,
    drawn,
    design,
    signal,
    ofGoal,
    refresh,
    noun: nounOf(design),
  });
  const arms = method.armsPanel?.({ drawn }) ?? add(armsPanel(design));
  const breakdown = hasBreakdown(design) && add(breakdownPanel(actions.path, experiment, signal));
  return [
    drawn(verdict),
    drawn(warnings, "div.stack"),
    !method.hasOwnFirstSteps && drawn(invitation),
    goal.reference(design) ? [arms, drawn(metricsCard), breakdown, charts] : [charts, arms],
    (decision.phase > 1 || isEarlierPhase(experiment.id)) && phasesCard(experiment.id, signal),
    el(
      "div.columns",
      el("div.stack", drawn(trafficCard), add(timelinePanel(actions))),
      drawn(designCard),
    ),
  ];
}

function heading({ id, name, description, decision }) {
  return [
    el(
      "div.title",
      el("h1", named(name?.trim() || id)),
      stateBadge({ id, decision }),
      (decision.phase > 1 || isEarlierPhase(id)) && tag(`Phase ${decision.phase}`),
      decision.archived && tag("Archived"),
    ),
    description && el("p.description", named(description)),
  ];
}
