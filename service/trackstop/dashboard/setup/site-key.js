// The site key for an experiment's recipes: one that exists, a new one, or one that is pasted.

import { everyItem, Problem, send } from "../common/api.js";
import { currentCaller, isOpenServer } from "../common/caller.js";
import { copyable } from "../common/copying.js";
import { randomText } from "../common/creation.js";
import { el, patch } from "../common/dom.js";
import { button, card } from "../common/widgets.js";

const ABOUT = "It is safe to put in a page: it only reads the flags and sends events.";

/** `onChange` gets the key, or null while there is none. */
export function siteKeyCard(id, onChange, signal) {
  const [content, failure] = [el("div.stack"), el("p.error", { role: "alert" })];
  let isMaking = false;

  function show(key, ...words) {
    patch(content, words.length > 0 && el("p", words), key && copyable("the site key", key));
    onChange(key);
  }

  function fail(problem) {
    if (!(problem instanceof Problem)) throw problem;
    failure.textContent = signal.aborted ? "" : problem.message;
  }

  async function find() {
    const caller = currentCaller();
    failure.textContent = "";
    if (!caller) return;
    if (isOpenServer()) {
      const cors = el("code", "TRACKSTOP_CORS_ORIGINS");
      return show(
        "any",
        "This server has no keys, so any text will do. To send events from a page on another site, list that site in ",
        cors,
        ".",
      );
    }
    if (caller.role !== "admin")
      return show(
        null,
        "An admin sees it on this page. Put it in place of ",
        el("code", "SITE_KEY"),
        " below.",
      );
    const keys = await everyItem("v1/keys", signal);
    // The widest key also serves the site's other experiments.
    const [found] = keys
      .filter(({ site_key: key, prefix }) => key && id.startsWith(prefix ?? ""))
      .sort((a, b) => (a.prefix ?? "").length - (b.prefix ?? "").length);
    if (found) return show(found.site_key);
    show(null, "No site key for this experiment has been made here.");
    content.append(
      el(
        "div",
        button("Make a site key", () => make().catch(fail), "primary"),
      ),
    );
  }

  async function make() {
    if (isMaking) return;
    isMaking = true;
    const body = { name: `site-${randomText(3)}`, role: "site", prefix: currentCaller().prefix };
    await send("POST", "v1/keys", body)
      .then(find)
      .finally(() => (isMaking = false));
  }

  addEventListener("callerchange", () => find().catch(fail), { signal });
  find().catch(fail);
  return card("Site key", ABOUT, content, failure);
}
