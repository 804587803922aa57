// The API keys that are stored in the database.

import { send } from "../common/api.js";
import { currentCaller } from "../common/caller.js";
import { openDialog } from "../common/dialog.js";
import { field, invalid, required, valueOf } from "../common/form.js";
import { day, sentence } from "../common/format.js";
import { button, named } from "../common/widgets.js";
import { confirmRemoval, listing, prefixField, scopeColumn, secretShown } from "./listing.js";

const ROLES = [
  ["read", "Read: look and export"],
  ["write", "Write: also assign and report outcomes"],
  ["admin", "Admin: also create, steer and delete"],
];

export const keysCard = (signal) =>
  listing({
    title: "API keys",
    about: "Give each person and program a key of their own: its name goes in the timeline.",
    path: "v1/keys",
    empty: "No key has been made here. Those in the server's own settings are not listed.",
    adding: "Make a key",
    add,
    signal,
    columns: [
      ["Name", ({ name }) => named(name)],
      ["Role", ({ role }) => sentence(role)],
      scopeColumn,
      ["Made", (key) => [day(key.created_at), " by ", named(key.author)]],
      [
        "Actions",
        ({ name }, refresh) =>
          button("Revoke", () => revoke(name, refresh), "link risky", `Revoke ${name}`),
      ],
    ],
  });

function add(refresh) {
  openDialog({
    title: "Make a key",
    action: "Make it",
    content: [
      field("Name", { name: "holder", pointer: "/name", hint: "Of the person or the program." }),
      field("Role", { name: "level", pointer: "/role", options: ROLES }),
      prefixField(),
    ],
    async onSubmit({ holder, level, prefix }) {
      const body = { name: required(holder), role: level.value, prefix: valueOf(prefix) };
      if (!/^[A-Za-z0-9][\w.@ -]*$/.test(body.name))
        throw invalid("/name", "Use plain letters, digits, spaces and . _ @ -");
      const { secret } = await send("POST", "v1/keys", body).finally(refresh);
      return secretShown(`The key “${body.name}” was made.`, secret);
    },
  });
}

function revoke(name, refresh) {
  const whose = name === currentCaller().name ? "This is your own key. " : "";
  confirmRemoval({
    title: `Revoke “${name}”?`,
    action: "Revoke it",
    about: `${whose}Whoever uses it is refused within seconds.`,
    path: `v1/keys/${encodeURIComponent(name)}`,
    refresh,
  });
}
