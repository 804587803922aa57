"""Refusing a file whose units count already. Its totals would be added, and count them twice."""

from collections import Counter
from math import log
from zlib import crc32

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Put
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.files.units.sample import Sample
from trackstop.transfer.import_list import Kept, standing_imports
from trackstop.transfer.parsing import Contents

# A mark keeps this many bits of a hash after its leading 1, which is too few to name anyone.
MARK_BITS = 15
# Two files are taken to share units if chance would match their marks less often than this.
UNLIKELY = 1e-9
# Up to this share of the same units may show another arm, by a correction or a chance match.
MOST_MOVED = 0.1
_UNLESS = (
    "If they are separate outcomes, pass repeats=separate. If a column such as id only numbers the "
    "rows, name the units' own with unit_column, if the file has one."
)


def marks(sample: Sample) -> dict[int, tuple[int, bool]]:
    """What an import keeps of each sampled unit: its arm and `may_number_rows`, under its mark.

    A mark is a hash's length in bits, followed by its highest bits. The sample of a larger file
    has lower hashes, so a fixed part of each would not do.
    """
    found = {}
    for rank, each in sample.by_hash.items():
        shift = max(rank.bit_length() - 1 - MARK_BITS, 0)
        found[(shift << MARK_BITS) + (rank >> shift)] = each.arm, each.may_number_rows
    return found


def shares_units(sample: Sample, earlier: SummaryRow) -> bool:
    if (theirs := Kept.of(earlier).sample_marks) is None:
        return _ends_alike(sample, {*Put.of(earlier).detail.unit_marks})
    ours = marks(sample)
    both = ours.keys() & theirs.keys()
    numbers = [mark for mark in both if ours[mark][1] or theirs[mark][1]]
    are_units = _keep_their_arms([(ours[mark][0], theirs[mark][0]) for mark in numbers])
    shared = len(both) - (0 if are_units else len(numbers))
    lengths = Counter(mark >> MARK_BITS for mark in theirs)
    by_chance: float = sum(lengths[mark >> MARK_BITS] for mark in ours) / 2**MARK_BITS
    # Chernoff's bound on the chance of so many matches between different units.
    return shared > by_chance and shared * (1 + log(by_chance / shared)) - by_chance < log(UNLIKELY)


def enrolled(experiment: Experiment, key: int, sample: Sample) -> list[Subject]:
    """The sampled units that the phase with this key has assigned."""
    store = experiment.store
    found = store.subjects.of(store.queries.assignments("unit", {(key, u) for u in sample.units}))
    arms = {each.unit: each.arm for each in sample.by_hash.values() if each.may_number_rows}
    are_units = _keep_their_arms([(arms[s.unit], s.arm) for s in found if s.unit in arms])
    return [subject for subject in found if are_units or subject.unit not in arms]


def _keep_their_arms(arms: list[tuple[int, int]]) -> bool:
    """Whether ids that may only number the rows name units after all. Each pair has one id's arms
    in two places. A unit keeps its arm, while two rows with one number share it only by chance."""
    return sum(one != other for one, other in arms) <= MOST_MOVED * len(arms)


def _ends_alike(sample: Sample, theirs: set[int]) -> bool:
    """Release 1.1.0 stored checksums of the units at a file's ends, and no sample."""
    ends = ({crc32(unit.encode()) & 0xFFFF for unit in end} for end in sample.ends)
    return any(len(end) >= 10 and 2 * len(end & theirs) >= len(end) for end in ends)


def check_units_are_new(experiment: Experiment, contents: Contents) -> None:
    if contents.sample.by_hash:
        _check_not_enrolled(experiment, contents)
        _check_not_imported(experiment, contents)


def _check_not_enrolled(experiment: Experiment, contents: Contents) -> None:
    """With no window, a file may bring the outcomes that assignments are waiting for."""
    design = experiment.design
    names = {design.metrics[series - 1].name for series in contents.metrics}
    for subject in enrolled(experiment, experiment.key, contents.sample):
        has_reward = contents.totals and subject.reward is not None
        if not subject.void and (design.window or has_reward or names & {*subject.metrics}):
            raise ConflictError(
                "units_may_repeat",
                f"{subject.unit!r} is enrolled and counts already, or will when its window closes. "
                "A file only adds totals, so post these outcomes by unit, to observations/batch. "
                + _UNLESS,
            )


def _check_not_imported(experiment: Experiment, contents: Contents) -> None:
    for row in standing_imports(experiment.store, experiment.key):
        earlier = Put.of(row)
        alike = (contents.totals and earlier.tallies) or {*contents.metrics} & {*earlier.series}
        if alike and shares_units(contents.sample, row):
            raise ConflictError(
                "units_may_repeat",
                f"This file has some of the same units as {row.key}, as a log that has grown does, "
                "or one with returning visitors. Void that import with a correction, and send one "
                f"file with all the rows. {_UNLESS}",
            )
