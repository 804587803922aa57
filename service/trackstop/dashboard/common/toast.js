// A message about something that has ended elsewhere, such as a request whose dialog was closed.

import { el, patch } from "./dom.js";

export function toast(text) {
  const dismiss = el("button.quiet", { type: "button", onclick: clearToast }, "Dismiss");
  patch(document.getElementById("toast"), el("div.notice", el("span", text), dismiss));
}

export const clearToast = () => patch(document.getElementById("toast"));
