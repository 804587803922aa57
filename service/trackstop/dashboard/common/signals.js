// Work that ends with its page, or when newer work takes its place.

/** Gives a function that aborts the signal that it gave last, and gives a fresh one. */
export function renewable(pageSignal) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([pageSignal, current.signal]);
  };
}

/** Calls `action` once the calls have paused, unless `signal` has aborted by then. */
export function debounced(action, milliseconds, signal) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || action(), milliseconds);
  };
}
