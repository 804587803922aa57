// A message about something that has ended elsewhere, such as a request whose dialog was closed.

import { el, patch } from "./dom.js";
import { button } from "./widgets.js";

/** `offer` is the label and the action of a button. */
export function toast(text, offer) {
  const other = offer && button(...offer);
  const dismiss = button("Dismiss", clearToast, "quiet");
  patch(document.getElementById("toast"), el("div.notice", el("span", text), other, dismiss));
}

export const clearToast = () => patch(document.getElementById("toast"));
