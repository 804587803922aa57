"""The reads behind the flags document."""

from collections.abc import Collection, Iterator
from itertools import islice

from sqlalchemy import select

from trackstop.storage import tables
from trackstop.storage.queries import Queries
from trackstop.storage.rows import FeatureRow

_FEATURES = tables.features.c


def fingerprint(queries: Queries) -> int:
    """It changes when any feature does. A counter would make every writer wait for one row."""
    return int(
        queries.connection.exec_driver_sql("SELECT sum(version) FROM features").scalar() or 0
    )


def versions(queries: Queries) -> dict[int, int]:
    """By experiment, oldest first."""
    query = select(_FEATURES.experiment, _FEATURES.version).order_by(_FEATURES.experiment)
    return dict(queries.connection.execute(query).all())


def stored(queries: Queries, keys: Collection[int]) -> Iterator[tuple[str, FeatureRow]]:
    """Each with its experiment's id."""
    query, waiting = select(tables.experiments.c.id, tables.features), iter(keys)
    query = query.join_from(tables.features, tables.experiments)
    while some := list(islice(waiting, 2000)):
        for name, *row in queries.connection.execute(query.where(_FEATURES.experiment.in_(some))):
            yield name, FeatureRow(*row)
