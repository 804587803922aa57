"""Which experiments hold which ranges of a layer."""

from sqlalchemy import select

from trackstop.storage import tables
from trackstop.storage.queries import Queries
from trackstop.storage.rows import LayerRow


def holders(queries: Queries, wanted: LayerRow) -> list[tuple[str, int, int]]:
    """The id and the range of each other experiment that has some of these buckets."""
    held = tables.layers.c
    query = select(tables.experiments.c.id, held.low, held.high).select_from(tables.layers)
    query = query.join(tables.experiments).where(
        held.layer == wanted.layer,
        held.experiment != wanted.experiment,
        held.low < wanted.high,
        held.high > wanted.low,
    )
    queries.flush()
    return [(name, low, high) for name, low, high in queries.connection.execute(query)]
