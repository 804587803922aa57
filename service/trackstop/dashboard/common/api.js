// Calls the public API. Every failure becomes a Problem.

import { storedKey } from "./key.js";

export const EXPERIMENTS = "v1/experiments";
export const PATIENCE = 30_000;

export class Problem extends Error {
  /**
   * `status` is 0 when no answer came. `details` is the API's error, which a proxy's page lacks.
   */
  constructor(status, details) {
    const usual = status ? `The server answered ${status}.` : "The server cannot be reached.";
    super(details?.detail ?? usual);
    this.status = status;
    this.code = details?.code;
    this.errors = details?.errors ?? [];
    this.question = details?.question;
  }

  get isOutage() {
    return this.status === 0 || this.status >= 500;
  }

  get needsKey() {
    return this.status === 401 || this.code === "forbidden";
  }
}

const authorization = (key) => (key ? { Authorization: `Bearer ${key}` } : {});
const cancelled = () => new Problem(0, { code: "cancelled", detail: "It was cancelled." });

/** Gives the response if it is a success or 304. It gives up if none has begun in `PATIENCE` ms. */
export async function request(path, { method, body, headers, signal, key = storedKey() } = {}) {
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), PATIENCE);
  const response = await fetch(path, {
    method,
    signal: AbortSignal.any([waiting.signal, signal].filter(Boolean)),
    // The pollers send their own ETags, and nobody's data should stay in the browser's cache.
    cache: "no-store",
    headers: {
      ...authorization(key),
      ...(body && { "Content-Type": "application/json" }),
      ...headers,
    },
    body: body && JSON.stringify(body),
  })
    .catch(() => {
      if (signal?.aborted && signal.reason.name !== "TimeoutError") throw cancelled();
      if (!waiting.signal.aborted) unreachable();
      const doubt = method ? " It may still have acted, so look before you try again." : "";
      throw new Problem(0, { detail: `The server has not answered.${doubt}` });
    })
    .finally(() => clearTimeout(timer));
  if (response.ok || response.status === 304) return response;
  // The key may have been revoked, and then the page must stop offering what its role allowed.
  if (response.status === 401 && key && key === storedKey()) dispatchEvent(new Event("keyrefused"));
  throw new Problem(response.status, await response.json().catch(() => null));
}

export function unreachable() {
  throw new Problem(0);
}

export async function send(method, path, body, signal) {
  const response = await request(path, { method, body, signal });
  return response.status === 204 ? null : response.json().catch(unreachable);
}

/** Every item of a paged list. */
export async function everyItem(path, signal) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await send(
      "GET",
      `${path}?limit=1000${cursor && `&cursor=${cursor}`}`,
      null,
      signal,
    );
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** Posts a file as the body. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export function upload(path, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", path);
    call.responseType = "json";
    const headers = { ...authorization(storedKey()), "Content-Type": "application/octet-stream" };
    for (const header of Object.entries(headers)) call.setRequestHeader(...header);
    call.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    call.onerror = () => {
      const detail =
        "The upload was interrupted. Try again: a file never counts twice, or in part. If it has changed since you chose it, choose it again.";
      reject(new Problem(0, { detail }));
    };
    call.onabort = () => reject(cancelled());
    call.onload = () =>
      call.status < 300 && call.response
        ? resolve(call.response)
        : reject(new Problem(call.status, call.response));
    signal?.addEventListener("abort", () => call.abort());
    call.send(file);
  });
}

/** Saves an answer as a file, once all of it has come. A plain link could not report a failure. */
export async function download(path, name, signal) {
  const response = await request(path, { signal });
  const content = await response.blob().catch(() => {
    const detail = "The download broke off, so nothing was saved.";
    throw signal?.aborted ? cancelled() : new Problem(0, { detail });
  });
  const href = URL.createObjectURL(content);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
