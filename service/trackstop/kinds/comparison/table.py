"""The table that a stored comparison's look reads."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.rounds import Certified
from trackstop.experiments.records.promptness import STEPS
from trackstop.experiments.records.series import REWARD
from trackstop.kinds.comparison.allocation.open_windows import OpenWindows
from trackstop.kinds.comparison.ratios import measure_of
from trackstop.stats.data.table import Certificates, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, mark


def table_for_look(ledger: Ledger) -> Table:
    """With the reward and the guardrails, the disabled arms and the open round's certificates."""
    design, table, current = ledger.design, ledger.table(), ledger.rounds[-1]
    guarded = (n for n, metric in enumerate(design.metrics, 1) if metric.margin is not None)
    table = replace(
        table,
        measures=tuple(measure_of(design, table, series) for series in (0, *guarded)),
        disabled=mask_of(design, ledger.progress.controls.out),
    )
    if not current.detail.certified or current.detail.basis != ledger.progress.looks.basis:
        return table
    later = rounds_after(ledger, table, current.row.sequence)
    fed = np.any([measure.cells.counts[:, later].any(axis=1) for measure in table.measures], axis=0)
    both = zip(design.tests, current.detail.certified, strict=True)
    certificates = tuple(_certificates(test, stored) for test, stored in both)
    return replace(table, resting=(current.weights == 0) & ~fed, certificates=certificates)


def open_windows(ledger: Ledger) -> OpenWindows | None:
    """What may steer the next round beside the table. A look never sees it."""
    design, cells = ledger.design, ledger.cells
    if design.window is None or design.sampler.even:
        return None
    promptness = Totals.empty(1, len(design.arms))
    for arm, moments in enumerate(ledger.moments()):
        promptness.set((0, arm), moments.tally(f"{REWARD}.promptness"))
    name, positions = f"{REWARD}.early", {start: n for n, start in enumerate(cells.periods)}
    early = Totals.empty(1, len(positions), len(design.arms))
    for (start, arm), cell in cells.cells.items():
        if f"{name}.count" in cell.moments:
            early.set((0, positions[start], arm), cell.moments.tally(name))
    shares = Totals(promptness.counts, promptness.means / STEPS, promptness.variances / STEPS**2)
    return OpenWindows(early, shares)


def rounds_after(ledger: Ledger, table: Table, sequence: int) -> Array:
    """Which of the table's rounds began after this record."""
    later = np.zeros(table.rounds.source.shape[1], dtype=bool)
    later[: len(ledger.cells.periods)] = np.array([*ledger.cells.periods]) > sequence
    return later & (table.rounds.source[0] != Source.PILOT)


def mask_of(design: Design, arms: list[int]) -> Array:
    return mark(np.array([arms], dtype=int), len(design.arms))


def as_stored(certificates: tuple[Certificates, ...]) -> list[Certified]:
    """For one run. A round in which every arm plays records none."""
    stored = [
        Certified(
            np.flatnonzero(each.answer[0]).tolist(),
            {int(slot): float(each.evidence[0, slot]) for slot in np.flatnonzero(each.evidence[0])},
            int(each.doubts[0]),
        )
        for each in certificates
    ]
    return stored if any(each.evidence for each in stored) else []


def _certificates(design: Design, stored: Certified) -> Certificates:
    answer = mask_of(design, stored.answer)
    evidence = np.zeros(design.question.claims(answer).needed.shape)
    evidence[0, list(stored.evidence)] = list(stored.evidence.values())
    return Certificates(answer, evidence, np.array([stored.doubts]))
