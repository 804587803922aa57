// The form's ranges to search, such as a price, and the design's `space` that they make.

import { invalid } from "../../common/form.js";
import { AS } from "../../common/typed.js";
import { fieldRows } from "./rows.js";

export function settingFields(fields) {
  const make = ({ text }) => [
    text("What is set", "/name", { required: "Name it.", placeholder: "price" }),
    text("Its value now", "/now", {
      as: AS.money,
      required: true,
      hint: "Served outside the test, and during a pause.",
    }),
    text("Lowest to try", "/low", { as: AS.money, required: true }),
    text("Highest to try", "/high", { as: AS.money, required: true }),
    text("In steps of", "/step", { as: AS.money, required: true, hint: "Such as 0.5 or 1." }),
  ];
  const another = "Add another setting";
  return fieldRows(fields, { path: "settings", title: "Setting", another, least: 1, make });
}

/** Turns the design into that of a space, which takes no `sampling` and no `baseline`. */
export function asSpace({ sampling, baseline, ...design }, settings) {
  settings.forEach(({ name, now, low, high, step }, position) => {
    const fault = (field, detail) => invalid(`/settings/${position}/${field}`, detail);
    const steps = (now - low) / step;
    if (settings.findIndex((each) => each.name === name) < position)
      throw fault("name", "Another setting has this name.");
    if (high <= low) throw fault("high", "It must be above the lowest.");
    if (now < low || now > high) throw fault("now", "It must be within the range to try.");
    if (Math.abs(steps - Math.round(steps)) > 1e-9)
      throw fault("now", "It must be the lowest value plus whole steps.");
  });
  return {
    ...design,
    space: Object.fromEntries(settings.map(({ name, now, ...range }) => [name, range])),
    fallback_arm: settings.map(({ name, now }) => `${name}=${now}`).join(", "),
  };
}

/** Points the server's errors about a space at the rows that it was made from. */
export function pointAtSettings(problem, { space }) {
  for (const error of (space && problem.errors) || []) {
    const [, field, name, member = "name"] = error.pointer.split("/");
    const position = Math.max(Object.keys(space).indexOf(name), 0);
    const places = { space: `/settings/${position}/${member}`, fallback_arm: "/settings/0/now" };
    error.pointer = places[field] ?? error.pointer;
  }
  return problem;
}
