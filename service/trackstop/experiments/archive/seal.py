"""What `verify` can check once the records that it would recount have gone."""

import hashlib

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.cells import EVERYONE
from trackstop.experiments.ledger.progress import Archived
from trackstop.storage.archive import count_kept_records, has_units, is_being_purged


def seal(experiment: Experiment) -> Archived:
    store = experiment.store
    dropped = experiment.progress.sequence - count_kept_records(store.queries, experiment.key)
    return Archived(store.now, _checksum(experiment), dropped)


def differences(experiment: Experiment, archived: Archived) -> tuple[int, list[str]]:
    """How many records it still has, and how it differs from what was archived."""
    queries, key, found = experiment.store.queries, experiment.key, []
    kept, expected = (
        count_kept_records(queries, key),
        experiment.progress.sequence - archived.dropped,
    )
    if kept != expected:
        found.append(f"it should have kept {expected:,} records when archived, but has {kept:,}")
    if _checksum(experiment) != archived.checksum:
        found.append("its table of totals has changed since it was archived")
    if has_units(queries, key) and not is_being_purged(queries, key):
        found.append("it is archived, but still has units")
    return kept, found


def _checksum(experiment: Experiment) -> str:
    """Of the sums themselves, so that it does not depend on how they are stored."""
    cells, digest = experiment.ledger.cells, hashlib.blake2b(digest_size=16)
    whole = {(*place, EVERYONE): cell.moments for place, cell in cells.cells.items()}
    for (period, arm, segment), moments in sorted((whole | cells.segments).items()):
        for name, value in sorted(moments.stored().items()):
            digest.update(f"{period} {arm} {segment} {name} {value}\n".encode())
    return digest.hexdigest()
