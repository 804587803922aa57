// Asks for an API key, and tries it before keeping it.

import { request } from "./api.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { checkbox, field, invalid } from "./form.js";
import { forgetKey, storedKey, storeKey } from "./key.js";
import { button } from "./widgets.js";

export function askForKey() {
  const forget = () => {
    forgetKey();
    dialog.close();
  };
  const dialog = openDialog({
    title: "API key",
    action: "Use this key",
    extra: storedKey() && button("Forget my key", forget, "aside"),
    content: [
      el(
        "p",
        "A read key can look and export, and a write key can also upload. Creating, pausing and stopping need an admin key.",
      ),
      field("Key", {
        name: "secret",
        type: "password",
        pointer: "/key",
        hint: "Only the secret, with no name or role before it.",
      }),
      checkbox("Remember it on this device", { name: "remember" }),
    ],
    async onSubmit({ secret, remember }) {
      const key = secret.value.trim();
      if (!key) throw invalid("/key", "Enter a key.");
      if (/[^ -~\xa0-\xff]/.test(key))
        throw invalid("/key", "This has characters that no key can have.");
      await request("v1/me", { key }).catch((problem) => {
        throw problem.status === 401
          ? invalid("/key", "The server does not know this key.")
          : problem;
      });
      storeKey(key, { remember: remember.checked });
    },
  });
}
