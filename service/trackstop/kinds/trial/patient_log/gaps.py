"""The rows of a patient log that gave no outcome. A trial cannot afford to lose sight of them."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import BinaryIO

from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.trial.patient_log.rows import MOST_PATIENT_ROWS, PatientRow, too_many_rows
from trackstop.transfer.files import Cause, FileError, Layout, Outcome, Question, read_outcomes
from trackstop.transfer.files.cells.numerals import MISSING


def skipping_blanks(layout: Layout) -> Layout:
    if layout.empty == "zero":
        raise InvalidError(
            "invalid_file",
            "A trial never reads a missing outcome as no toxicity. Leave out empty=zero, and write "
            "0 for each patient whose follow-up has ended without one.",
        )
    return layout.model_copy(update={"empty": "skip"})


def awaited_rows(
    stream: BinaryIO,
    layout: Layout,
    arms: Sequence[str],
    kept: Sequence[PatientRow],
    causes: Collection[Cause],
) -> list[PatientRow]:
    """Those of patients who have a unit and no outcome yet. `kept` are the rows with outcomes."""
    if layout.repeats == "separate" or not {Cause.EMPTY_REWARD, Cause.REPEATED_UNIT} & {*causes}:
        return []

    def every_row(empty: str) -> dict[int, Outcome]:
        whole = layout.model_copy(update={"empty": empty, "repeats": "separate"})
        found = list(islice(read_outcomes(stream, whole, arms), MOST_PATIENT_ROWS + 1))
        if len(found) > MOST_PATIENT_ROWS:
            raise too_many_rows(found[-1].line)
        return {each.line: each for each in found if each.unit.lower() not in MISSING | {""}}

    filled = every_row("skip") if kept else {}
    rewards = {filled[row.line].unit: row.reward for row in kept if row.line in filled}
    for each in filled.values():
        if each.total and rewards.get(each.unit) == 0:
            cause, advice = (
                f"repeats={layout.repeats} would drop this toxicity.",
                "Pass repeats=max.",
            )
            place, suggested = (each.line, each.column), {"repeats": "max"}
            raise Question(cause, advice, ("repeats",), *place, suggested=suggested)
    if layout.empty == "skip":
        return []
    awaited: dict[str, PatientRow] = {}
    for each in every_row("zero").values():
        if each.line in filled or each.unit in rewards:
            continue
        first = awaited.setdefault(each.unit, PatientRow(each.line, each.arm, None))
        if first.line != each.line and (layout.repeats is None or first.arm != each.arm):
            raise FileError(f"this unit is on line {first.line} too, with no outcome.", each.line)
    return list(awaited.values())
