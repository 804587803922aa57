"""Reduces a file to what the writer commits: each arm's exact totals, or a trial's patients."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from pathlib import Path

from trackstop.app.schemas.errors import InvalidError
from trackstop.core.data.shape import Shape
from trackstop.core.data.totals import EXACT, Tally
from trackstop.core.dosing.base import MOST_PATIENTS
from trackstop.core.families.base import Family
from trackstop.core.values import LARGEST_COUNT, LARGEST_REWARD
from trackstop.files import FileError, Layout, LeftOut, Outcome, read_outcomes

# Equal rewards are counted and then added once, until there are this many different ones.
DIFFERENT_REWARDS = 5000
# As many as a trial can record, so that its export always fits.
MOST_PATIENT_ROWS = 2 * MOST_PATIENTS


@dataclass
class Contents:
    totals: dict[int, Tally] = field(default_factory=dict)
    patients: list[tuple[int, float]] = field(default_factory=list)
    """For a trial, in place of totals: each dose and outcome, in the order of the file."""
    shapes: dict[int, Shape] = field(default_factory=dict)
    """Of the rewards that the file gives one by one, for a family that watches their skew."""
    left_out: tuple[LeftOut, ...] = ()

    @property
    def observations(self) -> int:
        return len(self.patients) + sum(tally.size for tally in self.totals.values())


@dataclass
class Parse:
    """Everything that the reading needs, so that another process can do it."""

    path: Path
    layout: Layout
    arms: Sequence[str]
    family: Family
    row_by_row: bool

    def run(self) -> Contents:
        with self.path.open("rb") as stream, localcontext(EXACT):
            outcomes = read_outcomes(stream, self.layout, self.arms)
            try:
                contents = (_patients if self.row_by_row else _totals)(self.family, outcomes)
            except FileError as error:
                raise InvalidError("invalid_file", str(error)) from None
        contents.left_out = outcomes.left_out
        return contents


def _patients(family: Family, outcomes: Iterable[Outcome]) -> Contents:
    patients: list[tuple[int, float]] = []
    for outcome in outcomes:
        if outcome.count != 1:
            cause = "a boin trial needs one row for each patient, in order, and not totals."
            raise FileError(cause, outcome.line, outcome.column)
        if len(patients) == MOST_PATIENT_ROWS:
            cause = f"a trial records at most {MOST_PATIENT_ROWS:,} patients."
            raise FileError(cause, outcome.line)
        patients.append((outcome.arm, _reward(family, outcome)))
    return Contents(patients=patients)


def _totals(family: Family, outcomes: Iterable[Outcome]) -> Contents:
    singles = _Singles(family)
    totals: defaultdict[int, Tally] = defaultdict(Tally)
    for outcome in outcomes:
        if outcome.single:
            singles.add(outcome)
            continue
        totals[outcome.arm] = totals[outcome.arm].plus(_tally(family, outcome))
        if totals[outcome.arm].size > LARGEST_COUNT:
            cause = f"an arm may have at most {LARGEST_COUNT:,} units in one import."
            raise FileError(cause, outcome.line)
    singles.settle()
    for arm, shape in singles.shapes.items():
        totals[arm] = totals[arm].plus(shape.tally)
    return Contents(dict(totals), shapes=dict(singles.shapes) if family.watches_shape else {})


class _Singles:
    """Adds up rewards as the ledger does, so that a file and its rows posted one by one agree."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self._checked: dict[Decimal, float] = {}
        self._waiting: Counter[tuple[int, float]] = Counter()
        self.shapes: defaultdict[int, Shape] = defaultdict(Shape)

    def add(self, outcome: Outcome) -> None:
        reward = self._checked.get(outcome.total)
        if reward is None:
            reward = self._checked[outcome.total] = _reward(self._family, outcome)
        self._waiting[outcome.arm, reward] += 1
        if max(len(self._waiting), len(self._checked)) >= DIFFERENT_REWARDS:
            self.settle()

    def settle(self) -> None:
        for (arm, reward), times in self._waiting.items():
            self.shapes[arm] = self.shapes[arm].plus(Shape.of(reward, times))
        self._waiting.clear()
        self._checked.clear()


def _reward(family: Family, outcome: Outcome) -> float:
    reward = float(outcome.total)
    try:
        if abs(reward) > LARGEST_REWARD:
            raise ValueError(f"a reward may be at most {LARGEST_REWARD:g} in size")
        family.check(reward)
    except ValueError as error:
        hint = " If each row is a sum, pass count_column." if reward > 1 else ""
        raise FileError(f"{error}.{hint}", outcome.line, outcome.column) from None
    return family.counted(reward)


def _tally(family: Family, outcome: Outcome) -> Tally:
    count, squares = outcome.count, outcome.sum_squares
    try:
        if abs(outcome.total) > LARGEST_REWARD * count:
            raise ValueError(f"a mean reward may be at most {LARGEST_REWARD:g} in size")
        if squares is not None and squares > LARGEST_COUNT * LARGEST_REWARD**2:
            raise ValueError("the sum of squares is too large")
        if squares is None and family.estimates_variance and count > 1:
            raise ValueError(
                "this reward family also needs each row's sum of squared rewards. Pass "
                "sum_squares_column, or import one row for each outcome"
            )
        return family.tally(count, outcome.total, squares)
    except ValueError as error:
        raise FileError(f"{error}.", outcome.line, outcome.column) from None
