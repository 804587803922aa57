// Shows the page that the address names.

import { createPage } from "./create/page.js";
import { experimentPage } from "./experiment/page.js";
import { listPage } from "./list.js";
import { settingsPage } from "./settings/page.js";
import { eventsPage } from "./stream/page.js";
import { currentCaller, forgetCaller, identify } from "./common/caller.js";
import { patch, setTitle } from "./common/dom.js";
import { askForKey } from "./common/key-dialog.js";
import { storedKey } from "./common/key.js";
import { clearToast } from "./common/toast.js";
import { backToList, emptyState } from "./common/widgets.js";

const main = document.querySelector("main");
let leaving = new AbortController();

/** A page is a function that returns an element, and stops its work when `signal` aborts. */
function pageAt(address, signal) {
  const [path, query] = address.replace(/^#?\/?/, "").split("?");
  if (path === "") return listPage(new URLSearchParams(query), signal);
  if (path === "new") return createPage(signal);
  if (path === "settings") return settingsPage(signal);
  if (path === "events") return eventsPage(signal);
  const [, id, setup] = path.match(/^experiments\/([A-Za-z0-9][\w.-]*(?:~\d+)?)(\/setup)?$/) ?? [];
  if (id) return experimentPage(id, setup ? "setup" : "results", signal);
  setTitle("Not found");
  return emptyState("There is no such page", "The address may be mistyped.", backToList());
}

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  clearToast();
  main.replaceChildren(pageAt(location.hash, leaving.signal));
}

function showCaller() {
  const { name, role, prefix } = (storedKey() && currentCaller()) || {};
  patch(
    document.getElementById("caller"),
    name && [name, role, prefix && `${prefix}…`].filter(Boolean).join(" · "),
  );
  document.getElementById("key").textContent = storedKey() ? "Change key" : "API key";
}

addEventListener("hashchange", () => {
  navigate();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keychange", identify);
addEventListener("keyrefused", forgetCaller);
addEventListener("callerchange", showCaller);
document.getElementById("key").onclick = askForKey;
document.getElementById("skip").onclick = () => main.focus();
identify();
navigate();
