"""Refusing a file whose units count already. Its totals would be added, and count them twice."""

from collections.abc import Iterable
from zlib import crc32

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.summaries import Put
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.parsing import Contents

# With fewer different units at an end, the column may hold labels.
FEWEST_TO_MATCH = 10
_UNLESS = "If they are separate outcomes, pass repeats=separate."


def marks(units: Iterable[str]) -> set[int]:
    return {crc32(unit.encode(errors="surrogatepass")) & 0xFFFF for unit in units}


def begins_or_ends_alike(contents: Contents, earlier: Put) -> bool:
    ends = [marks(end) for end in contents.edges if len(end) >= FEWEST_TO_MATCH]
    return any(2 * len(end & {*earlier.detail.unit_marks}) >= len(end) for end in ends)


def check_units_are_new(experiment: Experiment, contents: Contents) -> None:
    if any(contents.edges):
        _check_not_enrolled(experiment, contents)
        _check_not_imported(experiment, contents)


def _check_not_enrolled(experiment: Experiment, contents: Contents) -> None:
    """With no window, a file may bring the outcomes that assignments are waiting for."""
    design, store = experiment.design, experiment.store
    keys = {(experiment.key, unit) for end in contents.edges for unit in end}
    names = {design.metrics[series - 1].name for series in contents.metrics}
    for subject in store.subjects.of(store.queries.assignments("unit", keys)):
        has_reward = contents.totals and subject.reward is not None
        if not subject.void and (design.window or has_reward or names & {*subject.metrics}):
            raise ConflictError(
                "units_may_repeat",
                f"{subject.unit!r} is enrolled and counts already, or will when its window closes. "
                "A file only adds totals, so post these outcomes by unit, to observations/batch. "
                + _UNLESS,
            )


def _check_not_imported(experiment: Experiment, contents: Contents) -> None:
    queries, key = experiment.store.queries, experiment.key
    for row in queries.rows(SummaryRow, key, kind="import"):
        earlier = Put.of(row)
        alike = (contents.totals and earlier.tallies) or {*contents.metrics} & {*earlier.series}
        shared = begins_or_ends_alike(contents, earlier)
        if alike and shared and not queries.corrections(key, [row.sequence]):
            raise ConflictError(
                "units_may_repeat",
                f"This file begins or ends with the same units as {row.key}, as a log that has "
                f"grown does. Void that import with a correction first. {_UNLESS}",
            )
