// Starting a comparison afresh under the same id, with more variants or a mended design.

import { request } from "../../common/api.js";
import { AS_CONDITION } from "../../common/conditions.js";
import { keyedBy, randomText } from "../../common/creation.js";
import { openDialog } from "../../common/dialog.js";
import { el } from "../../common/dom.js";
import { controlOf, field, invalid, reasonField, required, valueOf } from "../../common/form.js";
import { duration } from "../../common/format.js";
import { AS, readLines, tidy } from "../../common/typed.js";
import { payloadFields } from "../../create/form/arms.js";

// The present value is shown with its own unit, so the field needs none beside it.
const AS_DURATION = { ...AS.days, unit: "" };
const REDRAW = "Draw returning visitors again, and count them in the new phase";
const WHY_REDRAW =
  "Tick this. A variant has lost exposures, so only its returning visitors would pass for newcomers.";

/** The fields that say which events make the reward, or one metric's reward. */
function eventSettings({ event, value, where }, place, whose = "") {
  if (!event) return [];
  return [
    [`Event${whose}`, [...place, "event"], AS.text, event],
    value && [`Property to add up${whose}`, [...place, "value"], AS.text, value],
    [
      `Only events where${whose}`,
      [...place, "where"],
      AS_CONDITION,
      where && JSON.stringify(where),
      { placeholder: "All of them", hint: "Such as: currency = EUR" },
    ],
  ];
}

/**
 * The settings that most often need mending. Each is a label, a path in the design, the way it is
 * typed, its present value, and more options of its field. One with a placeholder may be emptied.
 */
function settingsOf({ reward, metrics, goal, window: delay, max_observations: budget }) {
  const isRate = reward.family === "bernoulli";
  return [
    ...eventSettings(reward, ["reward"]),
    reward.family === "bounded" && ["Cap", ["reward", "high"], AS.money, reward.high],
    ...metrics.flatMap((metric, position) =>
      eventSettings(metric.reward, ["metrics", position, "reward"], `, for “${metric.name}”`),
    ),
    delay && ["Time to convert", ["window", "seconds"], AS_DURATION, duration(delay.seconds)],
    delay && [
      "Extra time to report",
      ["window", "grace_seconds"],
      AS_DURATION,
      duration(delay.grace_seconds),
    ],
    [
      "Smallest difference that matters",
      ["goal", "epsilon"],
      isRate ? AS.points : AS.money,
      tidy(goal.epsilon * (isRate ? 100 : 1)),
    ],
    ["Budget of visitors", ["max_observations"], AS.count, budget, { placeholder: "None" }],
  ].filter(Boolean);
}

/** Only what was changed is sent, since any `design` gives the beaten variants another chance. */
function changesIn(settings, { metrics }) {
  const changes = {};
  for (const [place, control] of settings) {
    if (control.value.trim() === control.defaultValue) continue;
    // The server merges the fields of a reward or a window, but replaces the metrics as a whole.
    if (place[0] === "metrics") changes.metrics ??= structuredClone(metrics);
    const holder = place.slice(0, -1).reduce((parent, name) => (parent[name] ??= {}), changes);
    holder[place.at(-1)] = control.placeholder ? (valueOf(control) ?? null) : required(control);
  }
  return changes;
}

export function startPhase({ path, latest, refresh }) {
  const { design, decision, serve } = latest;
  const [token, payloads] = [randomText(16), payloadFields()];
  const hasPayloads = design.arms.some(({ payload }) => payload !== null);
  const added = field("Variants to add", {
    name: "arms",
    pointer: "/add_arms",
    tag: "textarea",
    rows: 2,
    hint: "Optional, one on each line. If nothing else changes, those that were eliminated are retired.",
    oninput: ({ target }) => payloads.follow(readLines(target.value)),
  });
  payloads.follow([]);
  payloads.element.open = hasPayloads;
  const settings = settingsOf(design).map(([label, place, as, value, more]) => [
    place,
    controlOf(field(label, { pointer: `/design/${place.join("/")}`, as, value, ...more })),
  ]);
  openDialog({
    title: `Start phase ${decision.phase + 1}?`,
    action: "Start the phase",
    content: [
      el(
        "p",
        "The comparison starts afresh under the same id, so your code stays as it is. No earlier outcome counts in it.",
      ),
      serve !== null &&
        el("p.notice", `Everyone is served “${serve}”. Nobody is enrolled until you lift that.`),
      added,
      payloads.element,
      el(
        "details",
        el("summary", "Mend the design"),
        el(
          "div.fields",
          settings.map(([, control]) => control.closest(".field")),
        ),
      ),
      field(REDRAW, { name: "redraw", pointer: "/redraw", type: "checkbox" }),
      reasonField(),
    ],
    async onSubmit({ arms, redraw, note }) {
      const body = {
        add_arms: payloads.attach(readLines(arms.value)),
        design: changesIn(settings, design),
        redraw: redraw.checked,
        note: valueOf(note),
      };
      await request(`${path}/phases`, { method: "POST", body, headers: keyedBy(token, body) })
        .catch((problem) => {
          // This form cannot change the layer, which is the code's only other cause.
          throw problem.code === "redraw_required" ? invalid("/redraw", WHY_REDRAW) : problem;
        })
        .finally(refresh);
    },
  });
}
