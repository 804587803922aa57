"""A space's points. Each becomes an arm when it is first used, and keeps its position for good."""

from trackstop.core.design.model import Design
from trackstop.storage.queries import Queries
from trackstop.storage.rows import PointRow


def with_points(queries: Queries, key: int, design: Design) -> Design:
    """The design with the arms that the records refer to. A space's first is its fallback."""
    if design.space is None:
        return design
    return design.extended(
        [design.fallback_arm, *(row.name for row in queries.rows(PointRow, key))]
    )
