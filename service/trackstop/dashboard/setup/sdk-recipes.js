// The code for a site whose outcomes are events: the server's own recipe, and how to call it.

import { attributesOf, seriesOf } from "../experiment/sources.js";
import { asPython, identifier, objectOf } from "./code.js";

const text = JSON.stringify;

/** The properties that an event must have to count, as pairs of a name and code. */
function propertiesOf(design, event) {
  const own = seriesOf(design).filter(({ reward }) => reward.event === event);
  const names = own.flatMap(({ reward }) =>
    [reward.value ?? [], attributesOf({ audience: reward.where })].flat(),
  );
  return objectOf([...new Set(names)].map((name) => [name, identifier(name)]));
}

const attributes = (design) =>
  objectOf(attributesOf(design).map((name) => [name, identifier(name)]));

/** What everyone gets while the server cannot be reached. */
function fallbackOf({ arms, fallback_arm: fallback }) {
  return arms.find(({ name }) => name === fallback).payload ?? fallback;
}

/** Each has the recipe's `file`, the `name` to save it under, and code to `show` and to `track`. */
export const SDK_RECIPES = {
  Browser: {
    file: "browser.js",
    name: "experiments.js",
    install: "npm install @growthbook/growthbook @segment/analytics-next",
    show: ({ id, design }) =>
      `import { visit } from "./experiments.js";\n\nconst { flags, analytics } = await visit(${attributes(design)});\nconst variant = flags.getFeatureValue(${text(id)}, ${text(fallbackOf(design))});`,
    track: (design, event) => `analytics.track(${text(event)}, ${propertiesOf(design, event)});`,
  },
  Node: {
    file: "node.js",
    name: "experiments.js",
    install: "npm install @growthbook/growthbook @segment/analytics-node",
    onServer: true,
    flush: "await analytics.closeAndFlush();",
    show: ({ id, design }) =>
      `import { analytics, visit } from "./experiments.js";\n\nconst flags = visit(visitor, session, ${attributes(design)});\nconst variant = flags.getFeatureValue(${text(id)}, ${text(fallbackOf(design))});`,
    track: (design, event) =>
      `analytics.track({ anonymousId: visitor, event: ${text(event)}, properties: ${propertiesOf(design, event)} });`,
  },
  "Python, with asyncio": {
    file: "async_python.py",
    name: "experiments.py",
    install: "pip install growthbook segment-analytics-python",
    onServer: true,
    flush: "analytics.shutdown()",
    show: ({ id, design }) =>
      `from experiments import analytics, show, start\n\nawait start(sticky)  # Once. It is a GrowthBook sticky bucket service.\nvariant = await show(${text(id)}, ${asPython(fallbackOf(design))}, visitor${attributesOf(design).length ? `, **${attributes(design)}` : ""})`,
    track: (design, event) =>
      `analytics.track(anonymous_id=visitor, event=${text(event)}, properties=${propertiesOf(design, event)})`,
  },
};

export const eventsOf = (design) => [
  ...new Set(seriesOf(design).flatMap(({ reward }) => reward.event ?? [])),
];

/** A recipe's source with this server's address and the site key in it. */
export const filledIn = (source, server, key) =>
  source
    .replaceAll('"http://127.0.0.1:8000"', () => text(server))
    .replaceAll('"SITE_KEY"', () => text(key))
    .trim();
