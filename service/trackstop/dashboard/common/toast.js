// A message about something that has ended elsewhere, such as a request whose dialog was closed.

import { el, patch } from "./dom.js";

/** `offer` is the label and the action of a button. */
export function toast(text, offer) {
  const other = offer && el("button", { type: "button", onclick: offer[1] }, offer[0]);
  const dismiss = el("button.quiet", { type: "button", onclick: clearToast }, "Dismiss");
  patch(document.getElementById("toast"), el("div.notice", el("span", text), other, dismiss));
}

export const clearToast = () => patch(document.getElementById("toast"));
