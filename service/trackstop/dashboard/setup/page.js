// The part of an experiment's page that connects it: its key, its code, and what has arrived.

import { el } from "../common/dom.js";
import { button, card } from "../common/widgets.js";
import { isFed } from "../experiment/sources.js";
import { steers } from "../experiment/traffic.js";
import { messagesCard } from "../stream/messages.js";
import { arrivalsPanel } from "./arrivals.js";
import { recipesCard } from "./recipes.js";
import { eventsOf } from "./sdk-recipes.js";
import { siteKeyCard } from "./site-key.js";

/** The set-up tab's cards. The arguments come from `build` in `experiment/page.js`. */
export function setupParts({ experiment, actions, add, signal }) {
  const { id, design, decision } = experiment;
  const recipes = recipesCard(experiment, signal);
  const expected = eventsOf(design);
  const rehearsal = card(
    "Try it first",
    "A visitor whom you make up would count like any other. A tester gets the variant that you choose, and never counts.",
    button("Add a tester", () => actions.chooseOverrides(), "for-admin"),
  );
  const connecting = [
    isFed(design) && siteKeyCard(id, recipes.useKey, signal),
    recipes.element,
    steers(design) && rehearsal,
  ];
  const arrivals = [
    !isFed(design) && add(arrivalsPanel(actions.path, design, signal)),
    expected.length > 0 && messagesCard({ experiment: id, expected, signal }),
  ];
  // Once outcomes count, the code is in place, and the reader has come to see what is arriving.
  return decision.observations ? [arrivals, connecting] : [connecting, arrivals];
}

/** A card on the results tab that points to the set-up tab, until the first visitor has come. */
export function invitation({ id, decision }) {
  if (decision.observations || decision.pending || decision.stop || decision.phase > 1) return null;
  const link = el("a.button.primary", { href: `#/experiments/${id}/setup` }, "Connect your code");
  return card(
    "Nothing has arrived yet",
    "The set-up page has the code to copy. Or upload a file of outcomes.",
    link,
  );
}
