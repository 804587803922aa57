"""What every open question provides."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.stats.data.table import Measure, Table

Readings: TypeAlias = Callable[[Design, Table, Measure], list[Measure]]


class OpenQuestion(NamedTuple):
    concern: Concern | None
    """None if more data will settle it, so that nobody need be asked."""
    readings: Readings
    """The other tables that the data leave possible. There are none if the question is closed."""
    is_pressing: Callable[[Design, Table, Measure], bool] | None = None
    """Whether to ask an open question now. By default it is asked once it holds back a stop."""
    changes_values: bool = False
    """Whether its readings count other values, and so move the estimates. The readings of the
    other questions only trust less of the data."""
