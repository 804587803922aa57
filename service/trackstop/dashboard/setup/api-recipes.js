// The code for a program that asks for each arm and reports each outcome itself.
//
// No recipe makes up a visitor or an outcome, which would count in the real test. Each value is
// reported by itself, since a metric that was sent as 0 could not be sent again when it happens.

import { attributesOf, seriesOf } from "../experiment/sources.js";
import { kindsOf, nounOf } from "../kinds/registry.js";
import { identifier, objectOf, serverAddress } from "./code.js";

const text = JSON.stringify;

/** A value that the reader's program supplies. */
const given = (name, isText) => ({ variable: identifier(name), isText });

function reportOf({ name, reward, default_reward: silence, adds_up: adds = true }, design) {
  const noun = nounOf(design);
  const isSilent = design.window && silence !== null;
  const addsUp = adds && (design.window?.aggregate ?? "once") !== "once";
  const isYes = isSilent && reward.family === "bernoulli";
  const value = isYes ? 1 : given(name ?? "outcome");
  const times = addsUp
    ? "Send one for each event, with its own id so that it counts once."
    : `Send it once for each ${noun}, when it is final.`;
  const refunds =
    !name && design.window?.aggregate === "sum" && !isYes ? " A refund is a negative amount." : "";
  const others = isSilent
    ? " Those with none need no report."
    : design.window
      ? ""
      : " Report the zeros too.";
  const yesOrNo = reward.family === "bernoulli" && !isYes ? " It is 1 for yes and 0 for no." : "";
  return {
    title: name ? `Report “${name}”` : "Report the outcome",
    about: times + yesOrNo + refunds + others,
    route: "observations",
    fields: [
      ["unit", given(noun === "observation" ? "unit" : noun, true)],
      addsUp && ["id", given("event id", true)],
      name ? ["metrics", [[name, value]]] : ["reward", value],
    ].filter(Boolean),
  };
}

/** Each step has a `title`, words `about` it, and the `route` and `fields` of its request. */
export function stepsOf(design) {
  const [noun, attributes] = [nounOf(design), attributesOf(design)];
  const arm = kindsOf(design).goal.words.arm.toLowerCase();
  const ask = {
    title: `Ask which ${arm} to give`,
    about: `The answer's “${design.space ? "point" : "arm"}” says which. The same id always gets the same answer.`,
    route: "assignments",
    fields: [
      ["unit", given(noun === "observation" ? "unit" : noun, true)],
      design.covariate && ["covariate", given("covariate")],
      attributes.length > 0 && ["attributes", attributes.map((name) => [name, given(name, true)])],
    ].filter(Boolean),
  };
  const posted = seriesOf(design).filter(({ reward }) => !reward.event);
  return [ask, ...posted.map((series) => reportOf(series, design))];
}

function written(value, variable = (each) => each.variable, quote = text) {
  if (!Array.isArray(value)) return value.variable ? variable(value) : text(value);
  return objectOf(
    value.map(([name, each]) => [name, written(each, variable, quote)]),
    quote,
  );
}

function forShell({ variable, isText }) {
  const expansion = `\${${variable.toUpperCase()}:?}`;
  return isText ? `"${expansion}"` : expansion;
}

/** `opening` gives the code that comes first, and `step` that of one step. */
export const API_RECIPES = {
  curl: {
    step({ route, fields }, id, needsKey) {
      const key = needsKey ? ' -H "X-API-Key: $TRACKSTOP_API_KEY"' : "";
      const body = written(fields, forShell, (name) => text(name).replace(/[\\$`]/g, "\\$&"));
      return `curl ${serverAddress()}/v1/experiments/${id}/${route} \\\n  -H 'Content-Type: application/json'${key} -d @- <<EOF\n${body}\nEOF`;
    },
  },
  Python: {
    opening: (id) =>
      `from trackstop.client import Client\n\nexperiment = Client(${text(serverAddress())}).experiment(${text(id)})`,
    step({ route, fields }) {
      const call =
        route === "assignments" ? "assignment = experiment.assign" : "experiment.observe";
      return `${call}(${fields.map(([name, value]) => `${name}=${written(value)}`).join(", ")})`;
    },
  },
  Node: {
    opening: (id, needsKey) =>
      [
        "async function post(route, body) {",
        `  const response = await fetch(\`${serverAddress()}/v1/experiments/${id}/\${route}\`, {`,
        '    method: "POST",',
        `    headers: { "Content-Type": "application/json"${needsKey ? ', "X-API-Key": process.env.TRACKSTOP_API_KEY' : ""} },`,
        "    body: JSON.stringify(body),",
        "  });",
        "  if (!response.ok) throw new Error((await response.json()).detail);",
        "  return response.json();",
        "}",
      ].join("\n"),
    step: ({ route, fields }) =>
      `${route === "assignments" ? "const assignment = " : ""}await post(${text(route)}, ${written(fields)});`,
  },
};
