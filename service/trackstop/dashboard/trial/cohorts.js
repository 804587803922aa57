// The path of a trial's cohorts through the doses, with a mark for each patient.

import { count } from "../common/format.js";
import { card, legend } from "../common/widgets.js";
import { axis, chart, colour, nameLabels, sideAxis, WHOLE_STEPS } from "../experiment/chart.js";
import { axisLabels } from "./labels.js";

export function cohortsPanel(design, signal) {
  const names = design.arms.map(({ name }) => name);
  const planned = Math.ceil(
    (design.max_observations ?? 6 * names.length) / design.sampling.cohort_size,
  );
  let cohorts = [];

  function drawPatients(plot) {
    const { ctx } = plot;
    const step = (scale) => Math.abs(plot.valToPos(1, scale, true) - plot.valToPos(0, scale, true));
    ctx.save();
    ctx.lineWidth = 1.5 * devicePixelRatio;
    const parts = cohorts.flatMap((cohort, index) => partsOf(cohort).map((part) => [part, index]));
    parts.forEach(([cohort, index]) => {
      const kinds = patientKinds(cohort);
      const gap = Math.min(11 * devicePixelRatio, (1.4 * step("y")) / kinds.length);
      const radius = Math.max(Math.min(gap / 2.5, step("x") / 2.5), 1.5 * devicePixelRatio);
      const x = plot.valToPos(index + 1, "x", true);
      const y = plot.valToPos(names.indexOf(cohort.dose), "y", true);
      kinds.forEach((kind, place) =>
        drawMark(ctx, kind, x, y + (place - (kinds.length - 1) / 2) * gap, radius),
      );
    });
    ctx.restore();
  }

  const drawing = chart({
    signal,
    label: "The dose of each cohort, and its patients' outcomes",
    empty: "The path appears here once the first patient is treated.",
    scales: {
      // A long trial's axis grows as it goes, or its first cohorts would be a smudge.
      x: { time: false, range: () => [0.5, Math.max(cohorts.length, Math.min(planned, 15)) + 0.5] },
      y: { range: [-0.7, names.length - 0.3] },
    },
    axes: [
      axis({ label: "Cohort", incrs: WHOLE_STEPS, space: 26, grid: { show: false } }),
      sideAxis({ space: 18, ...nameLabels(axisLabels(names)) }),
    ],
    series: [
      {},
      { stroke: colour("accent-soft"), width: 2, spanGaps: true, points: { show: false } },
    ],
    hooks: { draw: [drawPatients] },
    describe: (index) => describeCohort(cohorts[index]),
  });
  return {
    element: card(
      "Path of the cohorts",
      "After each cohort the dose goes up, stays or comes down.",
      legend(["dot", "No toxicity"], ["diamond", "Toxicity"], ["ring", "Awaited"]),
      drawing.element,
    ),
    update(experiment) {
      cohorts = experiment.cohorts;
      drawing.show([
        cohorts.map((_, index) => index + 1),
        cohorts.map(({ dose, backfill }) => (backfill ? null : names.indexOf(dose))),
      ]);
    },
  };
}

export function cohortEvents(cohorts) {
  let observations = 0;
  return cohorts.map((cohort) => {
    observations += cohort.patients - cohort.pending;
    return { observations, text: describeCohort(cohort) };
  });
}

/** A cohort's patients by the dose that they were given, which a correction can make differ. */
function partsOf({ other_doses: others = [], ...cohort }) {
  const rest = (name) => others.reduce((left, part) => left - part[name], cohort[name]);
  const [patients, toxicities, pending] = ["patients", "toxicities", "pending"].map(rest);
  return [{ dose: cohort.dose, patients, toxicities, pending }, ...others];
}

function describeCohort(cohort) {
  const { number, dose, backfill, next_dose: next } = cohort;
  const part = ({ dose: given, patients, toxicities, pending }) =>
    `at ${given}: toxicity in ${toxicities} of ${patients}${pending ? `, ${count(pending)} awaited` : ""}`;
  const then =
    next === null ? "" : next === dose ? "; stay" : `; ${backfill ? "next is" : "move to"} ${next}`;
  return `${backfill ? "Backfill cohort" : "Cohort"} ${number} ${partsOf(cohort).map(part).join("; ")}${then}.`;
}

function patientKinds({ patients, toxicities, pending }) {
  const kind = (place) =>
    place < toxicities ? "toxic" : place < patients - pending ? "well" : "awaited";
  return Array.from({ length: patients }, (_, place) => kind(place));
}

function drawMark(ctx, kind, x, y, radius) {
  ctx.beginPath();
  if (kind === "toxic") {
    const reach = 1.35 * radius;
    for (const [right, down] of [
      [0, -1],
      [1, 0],
      [0, 1],
      [-1, 0],
    ])
      ctx.lineTo(x + right * reach, y + down * reach);
  } else {
    ctx.arc(x, y, radius, 0, 2 * Math.PI);
  }
  ctx.fillStyle = colour({ toxic: "contrast", well: "accent", awaited: "surface" }[kind])();
  ctx.fill();
  ctx.strokeStyle = colour("muted")();
  if (kind === "awaited") ctx.stroke();
}
