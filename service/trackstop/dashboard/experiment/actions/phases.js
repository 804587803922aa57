// Starting a comparison afresh under the same id, with more variants or a mended design.

import { request } from "../../common/api.js";
import { keyedBy, randomText } from "../../common/creation.js";
import { openDialog } from "../../common/dialog.js";
import { el } from "../../common/dom.js";
import { checkbox, controlOf, field, reasonField, required, valueOf } from "../../common/form.js";
import { duration } from "../../common/format.js";
import { AS, readLines, tidy } from "../../common/typed.js";
import { payloadFields } from "../../create/form/arms.js";

const inDays = (seconds) => (seconds % 86_400 ? duration(seconds) : seconds / 86_400);

/** The settings that are most often found to be wrong. Each has its place in the design. */
function settingsOf({ reward, goal, window: delay, max_observations: budget }) {
  const isRate = reward.family === "bernoulli";
  return [
    reward.event && ["Event", ["reward", "event"], AS.text, reward.event],
    reward.value && ["Property to add up", ["reward", "value"], AS.text, reward.value],
    reward.family === "bounded" && ["Cap", ["reward", "high"], AS.money, reward.high],
    delay && ["Time to convert", ["window", "seconds"], AS.days, inDays(delay.seconds)],
    delay && [
      "Extra time to report",
      ["window", "grace_seconds"],
      AS.days,
      inDays(delay.grace_seconds),
    ],
    [
      "Smallest difference that matters",
      ["goal", "epsilon"],
      isRate ? AS.points : AS.money,
      tidy(goal.epsilon * (isRate ? 100 : 1)),
    ],
    ["Budget of visitors", ["max_observations"], AS.count, budget],
  ].filter(Boolean);
}

/** Only what was changed is sent, since any `design` gives the beaten variants another chance. */
function changesIn(settings) {
  const design = {};
  for (const [[part, member], control] of settings) {
    if (control.value.trim() === control.defaultValue) continue;
    design[part] = member
      ? { ...design[part], [member]: required(control) }
      : (valueOf(control) ?? null);
  }
  return design;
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
  const settings = settingsOf(design).map(([label, place, as, value]) => [
    place,
    controlOf(field(label, { pointer: `/design/${place.join("/")}`, as, value })),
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
      checkbox("Draw returning visitors again, and count them in the new phase", {
        name: "redraw",
      }),
      reasonField(),
    ],
    async onSubmit({ arms, redraw, note }) {
      const body = {
        add_arms: payloads.attach(readLines(arms.value)),
        design: changesIn(settings),
        redraw: redraw.checked,
        note: valueOf(note),
      };
      await request(`${path}/phases`, {
        method: "POST",
        body,
        headers: keyedBy(token, body),
      }).finally(refresh);
    },
  });
}
