"""What a file is read into."""

from dataclasses import dataclass
from decimal import Decimal


# Not frozen: that would make each of a million rows several times dearer to build.
@dataclass(slots=True)
class Outcome:
    """The rewards of `count` units of the arm at position `arm`.

    `line` and `column` are where the reward stands. `single` means that `total` is the reward of
    each of the units, and `sum_squares` is then None. Otherwise it is the sum of their rewards.
    """

    line: int
    column: str
    arm: int
    count: int
    total: Decimal
    sum_squares: Decimal | None
    single: bool
    unit: str = ""
    ids: tuple[str, ...] = ()
    """The cells in the header's `id_positions`."""
    rows: int = 1
    """How many rows of one unit were added up for it."""
    day: int | None = None
    """The day in the header's `period` column, if the row has one."""
