// What an admin sets for the whole server: keys, webhooks, and erasing a person.

import { send } from "../common/api.js";
import { openDialog } from "../common/dialog.js";
import { el, setTitle } from "../common/dom.js";
import { field, required } from "../common/form.js";
import { counted, quoted } from "../common/format.js";
import { storedKey } from "../common/key.js";
import { renewable } from "../common/signals.js";
import { breadcrumb, button, card } from "../common/widgets.js";
import { keysCard } from "./keys.js";
import { webhooksCard } from "./webhooks.js";

export function settingsPage(signal) {
  setTitle("Settings");
  const [content, refusal] = [el("div.stack"), el("p.notice.unless-admin")];
  const renew = renewable(signal);

  // The cards are drawn only for an admin, since the server would refuse their requests to others.
  function draw() {
    const own = renew();
    const isAdmin = document.documentElement.dataset.role === "admin";
    const isRefused = storedKey() && document.documentElement.dataset.role === "none";
    refusal.textContent = `${isRefused ? "The server no longer accepts your key. " : ""}The settings need an admin key.`;
    content.replaceChildren(...(isAdmin ? [keysCard(own), webhooksCard(own), erasureCard()] : []));
  }

  addEventListener("callerchange", draw, { signal });
  draw();
  return el("div", breadcrumb(), el("header.page-head", el("h1", "Settings")), refusal, content);
}

function erasureCard() {
  const about = "Removes a visitor's or patient's id from every experiment. The totals stay.";
  return card("Erasure", about, button("Erase a person", erase));
}

function erase() {
  openDialog({
    title: "Erase a person's id?",
    action: "Erase for good",
    danger: true,
    content: [
      el("p", "It cannot be undone. If they come back, they are enrolled as a newcomer."),
      field("Their id", { name: "unit", pointer: "/unit", hint: "Exactly as your code sent it." }),
    ],
    async onSubmit({ unit }) {
      const { experiments: ids } = await send("POST", "v1/erasures", { unit: required(unit) });
      if (!ids.length) return el("p.headline", "No experiment holds this id.");
      return el("p.headline", `Erased from ${counted(ids.length, "experiment")}: ${quoted(ids)}.`);
    },
  });
}
