// The API keys that are stored in the database.

import { everyItem, Problem, send } from "../common/api.js";
import { currentCaller } from "../common/caller.js";
import { copyable } from "../common/copying.js";
import { openDialog } from "../common/dialog.js";
import { el, patch } from "../common/dom.js";
import { checkbox, field, required, valueOf } from "../common/form.js";
import { day, quoted, sentence } from "../common/format.js";
import { button, named } from "../common/widgets.js";
import { listing, prefixField, scopeColumn, secretShown } from "./listing.js";

const ROLES = [
  ["read", "Read: look and export"],
  ["write", "Write: also assign and report outcomes"],
  ["admin", "Admin: also create, steer and delete"],
  ["site", "Site: safe in a page, to read flags and send events"],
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
    mustBeSeen: true,
    content: [
      field("Name", { name: "holder", pointer: "/name", hint: "Of the person or the program." }),
      field("Role", { name: "level", pointer: "/role", options: ROLES }),
      prefixField(),
    ],
    async onSubmit({ holder, level, prefix }) {
      const body = { name: required(holder), role: level.value, prefix: valueOf(prefix) };
      const { secret } = await send("POST", "v1/keys", body).finally(refresh);
      if (body.role === "site")
        return [
          el("p.headline", "It is also on each experiment's set-up page."),
          copyable("the site key", secret),
        ];
      return secretShown(`The key “${body.name}” was made.`, secret);
    },
  });
}

/** The keys that this one made, and those that they made in turn. */
function offspring(name, keys) {
  const family = new Set([name]);
  for (const maker of family)
    for (const key of keys) if (key.author === maker) family.add(key.name);
  return keys.filter((key) => key.name !== name && family.has(key.name));
}

function revoke(name, refresh) {
  const own = currentCaller().name;
  const legacy = el("div.stack", el("p.hint", "Looking for what it has made…"));
  const looking = Promise.all(["v1/keys", "v1/webhooks"].map((path) => everyItem(path))).then(
    ([keys, hooks]) => patch(legacy, whatItMade(name, offspring(name, keys), hooks)),
    (problem) =>
      patch(
        legacy,
        el("p.notice", `What it has made stays, and could not be listed. ${problem.message}`),
      ),
  );
  openDialog({
    title: `Revoke “${name}”?`,
    action: "Revoke it",
    danger: true,
    cautious: true,
    content: [
      el(
        "p",
        name === own && "This is your own key. ",
        "Whoever uses it is refused within seconds.",
      ),
      legacy,
    ],
    async onSubmit() {
      await looking;
      const names = [name, ...[...legacy.querySelectorAll(":checked")].map((box) => box.value)];
      // The caller's own key goes last, since nothing can be revoked after it.
      names.sort((a, b) => (a === own) - (b === own));
      try {
        for (const each of names)
          await send("DELETE", `v1/keys/${encodeURIComponent(each)}`).catch(unlessGone);
      } finally {
        refresh();
      }
    },
  });
}

function unlessGone(problem) {
  if (!(problem instanceof Problem && problem.code === "unknown_key")) throw problem;
}

function whatItMade(name, keys, hooks) {
  const makers = [name, ...keys.map((key) => key.name)];
  const urls = hooks.filter(({ author }) => makers.includes(author)).map(({ url }) => url);
  const box = (key) => checkbox([named(key.name), ` (${key.role})`], { value: key.name });
  return [
    keys.length > 0 && [
      el("p.notice", "The keys that it made go on working. If it has leaked, revoke them too."),
      el("fieldset.choices", el("legend", "Also revoke"), keys.map(box)),
    ],
    urls.length > 0 && el("p.notice", `The webhooks that it made stay: ${quoted(urls)}.`),
  ];
}
