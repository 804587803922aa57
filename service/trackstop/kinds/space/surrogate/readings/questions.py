"""Which open questions keep a stop back, and which are worth asking."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.kinds.comparison.readings.clipped import CLIPPED_SHARE, FEWEST_TO_ASK
from trackstop.kinds.comparison.readings.silent import LONG_SILENCE
from trackstop.kinds.space.surrogate.fit import Evidence, Fit
from trackstop.kinds.space.surrogate.readings import missing, repeats
from trackstop.kinds.space.surrogate.table import Table
from trackstop.stats.families.base import Family


class Question(NamedTuple):
    code: str
    choices: Iterator[list[Table]]
    """The stop must pass on every reading in one of these lists. With no list it cannot pass."""
    is_pressing: bool = False
    """Whether to ask before it holds a stop back."""
    may_end: bool = False
    """Whether the outcomes on their way will settle it, so that nobody need be asked."""
    is_past: bool = False
    """Whether it is about a fixed set of units, which later ones will outweigh."""


def weigh(family: Family, evidence: Evidence, found: Fit, judge: Callable[[Table], Fit]) -> None:
    """Complete a fit. `judge` puts its leader to the test on another table."""
    for question in _open_questions(family, evidence):
        if question.code == "missing_outcomes" and not question.may_end:
            found.fills_by_extremes = not np.isfinite(family.support).all()
        objection = None
        if found.passed and found.ripe and evidence.weighs_readings:
            objection = _objection(question, evidence, judge)
        if objection is not None:
            found.unsettled.append(question.code)
            if question.may_end or (question.is_past and not objection.overtaken):
                found.waning.append(question.code)
        if question.is_pressing or (objection is not None and not question.may_end):
            found.questions.append(question.code)
            if objection is not None and found.plan and question.code not in evidence.accepted:
                # The next points go where the reading that failed is in doubt.
                found.plan = objection.plan or found.plan


def _objection(question: Question, evidence: Evidence, judge: Callable[[Table], Fit]) -> Fit | None:
    """The last fit that failed, or None if the stop passes."""
    failed: Fit | None = Fit()
    for readings in question.choices:
        if all(evidence.gate.is_met(each) for each in readings):
            failed = next((each for each in map(judge, readings) if not each.passed), None)
            if failed is None:
                break
    return failed


def _open_questions(family: Family, evidence: Evidence) -> Iterator[Question]:
    table = evidence.table
    assert table is not None
    cells, count = table.cells, table.cells.counts.sum()
    if table.defaults >= count:
        yield Question("reward_never_posted", iter(()), count >= LONG_SILENCE)
    if table.clipped:
        low, high = family.support
        floor = max(low, min(0, high))
        if table.clipped * (high - floor) > CLIPPED_SHARE * (cells.counts @ (cells.means - floor)):
            yield Question("mostly_clipped", iter(()), table.clipped >= FEWEST_TO_ASK)
    posted = table.as_posted
    if (posted.counts != cells.counts).any() or (posted.means != cells.means).any():
        yield Question("outcomes_refused", iter([[replace(table, cells=posted)]]))
    if not evidence.separate and (once := repeats.counted_once(family, table)):
        yield Question("running_totals", iter([[once]]))
    yield from _about_missing(family, evidence, table)


def _about_missing(family: Family, evidence: Evidence, table: Table) -> Iterator[Question]:
    # A window gives every unit an outcome when it closes, so then nobody need be asked.
    will_close = evidence.has_window and not table.switched.counts.any()
    for question in _missing_so_far(family, evidence, table):
        yield question._replace(is_pressing=False, may_end=True) if will_close else question


def _missing_so_far(family: Family, evidence: Evidence, table: Table) -> Iterator[Question]:
    unequal = missing.answered_unequally(table)
    if unequal and not np.isfinite(family.support).all():
        # The furthest values seen are no bound on what such points failed to report.
        yield Question("unequal_response", iter(()), is_pressing=True)
        return
    overdue = table.missing * missing.overdue(table)
    lost = overdue + table.switched.counts
    table = missing.without_switched(table)
    if table.missing.any() and (unequal or not evidence.skips_missing):
        is_scarce = table.missing.sum() > table.cells.counts.sum()
        yield Question(
            "unequal_response" if unequal else "missing_outcomes",
            missing.prefixes(family, table),
            unequal or missing.is_pressing(family, table, lost),
            may_end=not (lost.any() or is_scarce),
            is_past=not (overdue.any() or is_scarce),
        )
