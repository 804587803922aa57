// Everything that sites send, whichever experiment it is for, and the visitors who are excluded.

import { send } from "../common/api.js";
import { openDialog } from "../common/dialog.js";
import { el, setTitle } from "../common/dom.js";
import { field, required } from "../common/form.js";
import { day } from "../common/format.js";
import { readLines } from "../common/typed.js";
import { breadcrumb, button, named } from "../common/widgets.js";
import { confirmRemoval, listing, scopeColumn } from "../settings/listing.js";
import { messagesCard } from "./messages.js";

export function eventsPage(signal) {
  setTitle("Events");
  const excluded = listing({
    title: "Excluded visitors",
    about: "Bots and staff count in no experiment whose outcome is an event.",
    path: "v1/exclusions",
    empty: "Nobody is excluded.",
    adding: "Exclude visitors",
    add: exclude,
    signal,
    columns: [
      ["Id", ({ unit }) => named(unit)],
      ["Reason", ({ reason }) => named(reason)],
      scopeColumn,
      ["Excluded", ({ at, author }) => [day(at), " by ", named(author)]],
      [
        "Actions",
        ({ unit }, refresh) =>
          button(
            "Count again",
            () => readmit(unit, refresh),
            "link for-admin",
            `Count ${unit} again`,
          ),
      ],
    ],
  });
  return el(
    "div",
    breadcrumb(),
    el("header.page-head", el("h1", "Events")),
    el("div.stack", messagesCard({ signal }), excluded),
  );
}

function exclude(refresh) {
  openDialog({
    title: "Exclude visitors",
    action: "Exclude them",
    content: [
      el("p", "Choose them by who they are, and never by what they did in a test."),
      field("Their ids", {
        name: "units",
        pointer: "/units",
        tag: "textarea",
        rows: 5,
        hint: "One on each line.",
      }),
      field("Reason", { name: "reason", pointer: "/reason" }),
    ],
    async onSubmit({ units, reason }) {
      const body = { units: readLines(required(units)), reason: required(reason, "Say why.") };
      await send("POST", "v1/exclusions", body).finally(refresh);
    },
  });
}

const readmit = (unit, refresh) =>
  confirmRemoval({
    title: `Count “${unit}” again?`,
    action: "Count them",
    about: "The exclusion is lifted.",
    path: `v1/exclusions/${encodeURIComponent(unit)}`,
    refresh,
  });
