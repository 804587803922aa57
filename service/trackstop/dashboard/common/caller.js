// Who the key belongs to. Its role is set on the root element, so that the styles can hide the
// controls that the role may not use.

import { Problem, send } from "./api.js";

const RETRY = 3000;
let caller = null;
let asking = new AbortController();

/** The `name`, `role` and `prefix`, or null while no key is accepted. */
export const currentCaller = () => caller;

/** A server with no keys takes everyone for the admin `anonymous`. */
export const isOpenServer = () => caller?.name === "anonymous";

export async function identify() {
  asking.abort();
  const { signal } = (asking = new AbortController());
  try {
    caller = await send("GET", "v1/me", null, signal);
  } catch (problem) {
    if (signal.aborted) return;
    if (!(problem instanceof Problem)) throw problem;
    if (!problem.needsKey) return void setTimeout(() => signal.aborted || identify(), RETRY);
    caller = null;
  }
  announce();
}

export function forgetCaller() {
  if (caller === null) return;
  caller = null;
  announce();
}

function announce() {
  document.documentElement.dataset.role = caller?.role ?? "none";
  dispatchEvent(new Event("callerchange"));
}
