// Keeps the API key: for this tab, or on this device if its owner asks.

import { inThisTab, onThisDevice } from "./storage.js";

const otherTabs = new BroadcastChannel("trackstop.key");
let key = inThisTab.get("key") ?? onThisDevice.get("key");

export const storedKey = () => key;

export function storeKey(secret, { remember = false } = {}) {
  onThisDevice.set("key", remember ? secret : null);
  inThisTab.set("key", remember ? null : secret);
  use(secret);
}

/**
 * Forgets the key in every tab, since whoever does this may be leaving the device to someone else.
 */
export function forgetKey() {
  storeKey(null);
  otherTabs.postMessage("forget");
}

function use(secret) {
  key = secret;
  dispatchEvent(new Event("keychange"));
}

otherTabs.onmessage = () => storeKey(null);
addEventListener("storage", ({ key: name, newValue }) => {
  if (name === "trackstop.key" && !inThisTab.get("key")) use(newValue);
});
