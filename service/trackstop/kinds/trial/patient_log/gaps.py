"""The rows of a patient log that gave no outcome. A trial cannot afford to lose sight of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import BinaryIO

from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.trial.patient_log.rows import (
    MOST_PATIENT_ROWS,
    PatientRow,
    flag_in,
    too_many_rows,
)
from trackstop.transfer.files import (
    Cause,
    FileError,
    Layout,
    Outcome,
    Question,
    folded,
    read_outcomes,
)
from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.numerals import MISSING
from trackstop.transfer.files.columns.header import find_header
from trackstop.transfer.files.formats.detection import open_tables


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
    """The rows of patients whom the file's reader has left out for lack of an outcome.

    `kept` are the rows that it gave, and `causes` are its reasons for leaving out others. A
    toxicity that `repeats` has dropped is refused here.
    """
    if Cause.NOT_COUNTED in causes:
        return list(_uncounted_in_export(stream, layout, arms))
    if not {Cause.EMPTY_REWARD, Cause.REPEATED_UNIT} & {*causes}:
        return []

    def every_row(empty: str) -> dict[int, Outcome]:
        whole = layout.model_copy(update={"empty": empty, "repeats": "separate"})
        found = list(islice(read_outcomes(stream, whole, arms), MOST_PATIENT_ROWS + 1))
        if len(found) > MOST_PATIENT_ROWS:
            raise too_many_rows(found[-1].line)
        return {each.line: each for each in found}

    filled, first_rows = every_row("skip") if kept else {}, dict[str, PatientRow]()

    def unit_of(outcome: Outcome) -> str | None:
        is_named = outcome.unit.lower() not in MISSING | {""} and layout.repeats != "separate"
        return outcome.unit if is_named else None

    for row in kept:
        if row.line in filled and (unit := unit_of(filled[row.line])):
            first_rows[unit] = row
    for each in filled.values() if layout.repeats else ():
        if each.total and each.unit in first_rows and first_rows[each.unit].reward == 0:
            cause = f"repeats={layout.repeats} would drop this toxicity."
            place, suggested = (each.line, each.column), {"repeats": "max"}
            raise Question(cause, "Pass repeats=max.", ("repeats",), *place, suggested=suggested)
    awaited = []
    for each in () if layout.empty == "skip" else every_row("zero").values():
        if each.line in filled:
            continue
        row, unit = PatientRow(each.line, each.arm, None), unit_of(each)
        first = first_rows.setdefault(unit, row) if unit else row
        if first is row:
            awaited.append(row)
        elif layout.repeats is None or first.arm != row.arm:
            cause = f"this row has no outcome, and its unit is on line {first.line} too."
            raise FileError(cause, row.line)
    return awaited


def _uncounted_in_export(
    stream: BinaryIO, layout: Layout, names: Sequence[str]
) -> Iterator[PatientRow]:
    """An export's patients who are pending or cannot be evaluated, and so are in no total."""
    arms, found = Arms(names), 0
    with open_tables(stream, layout) as tables:
        header = find_header(tables, layout, arms)
        columns = list(map(folded, header.names))
        for line, cells in header.body():
            row = defaultdict(str, zip(columns, map(str.strip, cells), strict=False))
            if row["record"] != "patient" or flag_in(row["counted"] or None, line, "counted"):
                continue
            reward = flag_in(row["reward"] or None, line, "reward")
            if reward is not None and flag_in(row["evaluable"] or None, line, "evaluable") != 0:
                continue
            if (found := found + 1) > MOST_PATIENT_ROWS:
                raise too_many_rows(line)
            if (arm := arms.find(dose := header.unescaped(row["arm"]))) is not None:
                yield PatientRow(line, arm, reward)
            elif layout.unknown_arms != "skip":
                raise FileError(arms.why_not(dose), line, "arm")
