"""Refusing a file that holds data of an earlier phase. They must never count in a later one."""

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.summaries import Put
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.storage.phases import earlier_id
from trackstop.transfer.import_list import standing_imports
from trackstop.transfer.known_units import enrolled, shares_units
from trackstop.transfer.parsing import Contents

_UNLESS = " If they are separate outcomes, pass repeats=separate."


def check_earlier_phases(experiment: Experiment, contents: Contents, *, separate: bool) -> None:
    """The caller may have said that the file's rows are `separate` from any that look like them."""
    for number, key in enumerate(experiment.progress.phase.earlier, 1):
        if shared := _shared(experiment, key, contents, separate=separate):
            raise ConflictError(
                "in_earlier_phase",
                f"Phase {number} has {shared}, and its data do not count in a later phase. Send "
                f"only the newer rows here, and older ones to "
                f"{earlier_id(experiment.row.id, number)!r}." + _UNLESS * (shared != "this file"),
            )


def _shared(experiment: Experiment, key: int, contents: Contents, *, separate: bool) -> str | None:
    standing = standing_imports(experiment.store, key)
    if any(row.key == contents.id for row in standing):
        return "this file"
    if separate:
        return None
    days = {day for period in contents.periods for day in period.days.split("/")}
    for put in map(Put.of, standing):
        if both := days & {day for each in put.detail.periods for day in each.days.split("/")}:
            return f"a file with the day {min(both)}"
    # After a redraw, the same units are expected again.
    if key not in experiment.progress.phase.kept:
        return None
    if any(shares_units(contents.sample, row) for row in standing):
        return "a file with some of the same units"
    subjects = enrolled(experiment, key, contents.sample)
    return f"the unit {subjects[0].unit!r}" if subjects else None
