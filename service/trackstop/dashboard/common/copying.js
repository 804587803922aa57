// Text that is there to be copied.

import { el } from "./dom.js";

const SHOWN_FOR = 2000;

/** Selects what `source` holds, so that it can be copied by hand where the browser refuses. */
async function copy(source) {
  if (source.select) source.select();
  else getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    return true;
  } catch {
    // A page that is served over plain HTTP has no clipboard, but may still copy its selection.
    return document.execCommand("copy");
  }
}

/** Copies the `pre` or the field beside it. `what` tells one such button from another. */
export function copyButton(what) {
  async function onclick({ currentTarget: self }) {
    const copied = await copy(self.parentElement.querySelector("pre, input, textarea"));
    self.textContent = copied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (self.textContent = "Copy"), SHOWN_FOR);
  }
  return el("button.copy", { type: "button", "aria-label": `Copy ${what}`, onclick }, "Copy");
}

export const copyable = (what, text) =>
  el("div.copyable", el("pre", { tabindex: 0 }, text), copyButton(what));
