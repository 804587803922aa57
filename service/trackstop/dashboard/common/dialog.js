// A modal form. The browser's own dialog element keeps the focus inside, and closes on Escape.

import { Problem } from "./api.js";
import { el } from "./dom.js";
import { clearErrors, showErrors } from "./form.js";
import { clearToast, toast } from "./toast.js";

export const KEEP_OPEN = Symbol("keep the form open");

/**
 * `onSubmit` gets the form's controls, and a signal that aborts when the dialog closes. It may
 * throw a Problem, which is shown, or return content to show in place of the form, or KEEP_OPEN.
 * Otherwise the dialog closes. The other options are:
 *
 * - `danger`: the action's button is red.
 * - `cautious`: the focus starts on Cancel.
 * - `back`: another label for Cancel.
 * - `extra`: one more button for the footer.
 * - `mustBeSeen`: the result, such as a secret, is given only once, so a closed dialog reopens.
 */
export function openDialog({ title, content, action, onSubmit, ...options }) {
  const { danger, cautious, back, extra, mustBeSeen } = options;
  const close = () => dialog.close();
  const closed = new AbortController();
  const failure = el("p.error.general", { role: "alert" });
  const submit = el(danger ? "button.danger" : "button.primary", { type: "submit" }, action);
  const cancel = el("button", { type: "button", onclick: close, autofocus: cautious });
  const form = el(
    "form",
    { novalidate: true, onsubmit, oninput: () => clearErrors(form) },
    content,
    failure,
    el("footer", extra, cancel, submit),
  );
  const dialog = el("dialog", { "aria-label": title, onclose }, el("h2", title), form);

  function show() {
    document.body.append(dialog);
    dialog.showModal();
  }

  function onclose() {
    if (dialog.open) return;
    closed.abort();
    dialog.remove();
  }

  /** A request that has left cannot be called back, so the button no longer says Cancel. */
  function setBusy(busy) {
    submit.ariaDisabled = busy ? "true" : null;
    cancel.textContent = busy ? "Close" : (back ?? "Cancel");
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    clearErrors(form);
    setBusy(true);
    try {
      const outcome = await onSubmit(form.elements, closed.signal);
      if (outcome === KEEP_OPEN) return;
      if (!outcome) return close();
      const result = el("div", { role: "status" }, outcome);
      if (!dialog.open && !mustBeSeen) return toast(result.firstChild.textContent);
      if (!dialog.open) show();
      const done = el("button.primary", { type: "button", onclick: close }, "Done");
      form.replaceChildren(result, el("footer", done));
      done.focus();
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      if (dialog.open) failure.textContent = showErrors(form, problem, { focus: true });
      else if (problem.code !== "cancelled") toast(`${action}: ${problem.message}`);
    } finally {
      setBusy(false);
    }
  }

  // The second half of a double click must not press whatever has appeared under the pointer.
  dialog.onmousedown = dialog.onclick = (event) => {
    if (event.detail > 1 && (event.target === dialog || event.target === submit))
      event.preventDefault();
  };
  setBusy(false);
  clearToast();
  show();
  return dialog;
}
