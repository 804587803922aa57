// The code that connects an experiment, in the reader's language.

import { Problem, request, unreachable } from "../common/api.js";
import { isOpenServer } from "../common/caller.js";
import { copyable } from "../common/copying.js";
import { el, patch } from "../common/dom.js";
import { controlOf, field } from "../common/form.js";
import { quoted } from "../common/format.js";
import { onThisDevice } from "../common/storage.js";
import { card } from "../common/widgets.js";
import { attributesOf, isFed, seriesOf } from "../experiment/sources.js";
import { API_RECIPES, stepsOf } from "./api-recipes.js";
import { serverAddress } from "./code.js";
import { eventsOf, filledIn, SDK_RECIPES } from "./sdk-recipes.js";

const WRITE_KEY =
  "Set TRACKSTOP_API_KEY to a key with the write role, which an admin makes under Settings.";

const step = (title, about, code) =>
  el(
    "li",
    el("h3", title),
    about && el("p.hint", about),
    copyable(`the code to ${title[0].toLowerCase()}${title.slice(1)}`, code),
  );

export function recipesCard(experiment, signal) {
  const recipes = isFed(experiment.design) ? SDK_RECIPES : API_RECIPES;
  const language = field("Language", {
    options: Object.keys(recipes).map((name) => [name, name]),
    oninput,
  });
  const [choice, steps, sources] = [controlOf(language), el("ol.recipe"), new Map()];
  if (Object.hasOwn(recipes, onThisDevice.get("language")))
    choice.value = onThisDevice.get("language");
  let siteKey = null;

  function oninput() {
    onThisDevice.set("language", choice.value);
    draw();
  }

  async function draw() {
    const recipe = recipes[choice.value];
    if (!recipe.file) return patch(steps, apiSteps(recipe, experiment));
    try {
      if (!sources.has(recipe))
        sources.set(
          recipe,
          await (await request(`recipes/${recipe.file}`, { signal })).text().catch(unreachable),
        );
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      return patch(steps, el("li.error", `${problem.message} Reload the page to try again.`));
    }
    const source = filledIn(sources.get(recipe), serverAddress(), siteKey ?? "SITE_KEY");
    if (recipe === recipes[choice.value]) patch(steps, sdkSteps(recipe, source, experiment));
  }

  addEventListener("callerchange", draw, { signal });
  draw();
  return {
    element: card(
      "Connect your code",
      "For your developer. The names that are not in quotes are your own values.",
      language,
      steps,
    ),
    useKey(key) {
      siteKey = key;
      draw();
    },
  };
}

function apiSteps(recipe, { id, design }) {
  const needsKey = !isOpenServer();
  return [
    recipe.opening && step("Connect", needsKey && WRITE_KEY, recipe.opening(id, needsKey)),
    stepsOf(design).map((each, position) => {
      const key = needsKey && !recipe.opening && position === 0 ? ` ${WRITE_KEY}` : "";
      return step(each.title, each.about + key, recipe.step(each, id, needsKey));
    }),
  ];
}

function sdkSteps(recipe, source, experiment) {
  const { design } = experiment;
  const attributes = attributesOf(design);
  const hasPayloads = design.arms.some(({ payload }) => payload !== null);
  const key = isOpenServer() ? "Set TRACKSTOP_API_KEY to any text." : WRITE_KEY;
  const posted = seriesOf(design)
    .filter(({ reward }) => !reward.event)
    .map(({ name }) => name);
  const about = [
    `Call it only where the visitor sees the difference, since it enrols them. It gives the variant's ${hasPayloads ? "payload" : "name"}.`,
    attributes.length > 0 && `The design reads ${quoted(attributes)}.`,
  ];
  return [
    step(
      "Install the libraries",
      "They are GrowthBook's and Segment's own, and talk only to this server.",
      recipe.install,
    ),
    step(
      `Save this as ${recipe.name}`,
      `One copy serves all your experiments.${recipe.onServer ? ` ${key}` : ""}`,
      source,
    ),
    step("Show the variant", about.filter(Boolean).join(" "), recipe.show(experiment)),
    eventsOf(design).map((event) =>
      step(
        `Send “${event}”`,
        "Whenever it happens, for every visitor. If your site sends it here already, there is nothing to add.",
        recipe.track(design, event),
      ),
    ),
    recipe.flush && step("Send what is still waiting", "Before the process ends.", recipe.flush),
    posted.length > 0 &&
      stepsOf(design)
        .slice(1)
        .map((each) =>
          step(each.title, each.about, API_RECIPES.curl.step(each, experiment.id, !isOpenServer())),
        ),
  ];
}
