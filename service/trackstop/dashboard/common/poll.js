// Keeps a page up to date, at little cost to the server.

import { PATIENCE, Problem, request, unreachable } from "./api.js";

const INTERVAL = 1000;
const AFTER_FAILURE = 3000;
// An experiment with thousands of arms is costly to describe, so the pause grows with the cost.
const REST_PER_WORK = 4;
const LONGEST_REST = 10_000;

/**
 * Reads `paths` again and again, with their ETags, until `signal` aborts. `onData` gets their
 * bodies whenever one has changed. Returns a function that reads at once. The caller may replace an
 * entry of `paths` between reads.
 */
export function poll(paths, { signal, onData, onProblem, interval = INTERVAL }) {
  let known = [];
  let timer;
  let current = new AbortController();

  async function read(path, before, attempt) {
    const headers = before?.tag && before.path === path ? { "If-None-Match": before.tag } : {};
    const response = await request(path, { headers, signal: attempt });
    if (response.status === 304) return before;
    const body = await response.json().catch(unreachable);
    return { path, tag: response.headers.get("ETag"), body };
  }

  async function refresh() {
    clearTimeout(timer);
    current.abort();
    if (signal.aborted) return;
    const own = (current = new AbortController());
    const attempt = AbortSignal.any([signal, own.signal, AbortSignal.timeout(PATIENCE)]);
    const started = performance.now();
    let rest = AFTER_FAILURE;
    try {
      const fresh = await Promise.all(
        paths.map((path, index) => read(path, known[index], attempt)),
      );
      if (signal.aborted || own.signal.aborted) return;
      if (fresh.some((each, index) => each !== known[index]))
        onData(...fresh.map((each) => each.body));
      known = fresh;
      rest = Math.min(
        Math.max(interval, REST_PER_WORK * (performance.now() - started)),
        LONGEST_REST,
      );
    } catch (error) {
      if (signal.aborted || own.signal.aborted) return;
      if (!(error instanceof Problem)) throw error;
      known = [];
      onProblem(error);
      // Asking again with the same key would only fill the server's log.
      if (error.needsKey) return;
    }
    timer = setTimeout(() => document.hidden || refresh(), rest);
  }

  for (const event of ["keychange", "online"]) addEventListener(event, refresh, { signal });
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  refresh();
  return refresh;
}
