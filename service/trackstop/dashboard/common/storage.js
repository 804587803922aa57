// The browser's storage. Where that is blocked, nothing is found and nothing is kept.

function guarded(area) {
  const attempt = (action) => {
    try {
      return action(window[area]);
    } catch {
      return null;
    }
  };
  return {
    get: (name) => attempt((storage) => storage.getItem(`trackstop.${name}`)),
    /** Null removes it. */
    set: (name, text) =>
      attempt((storage) =>
        storage[text === null ? "removeItem" : "setItem"](`trackstop.${name}`, text),
      ),
  };
}

export const inThisTab = guarded("sessionStorage");
export const onThisDevice = guarded("localStorage");
