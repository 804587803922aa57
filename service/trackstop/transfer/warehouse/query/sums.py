"""The figures that the query gives for each group of units, by the names of their columns."""

from collections.abc import Collection
from typing import NamedTuple

from trackstop.experiments.schemas.clock import DAY
from trackstop.transfer.warehouse.query.request import DECIMALS, Request, Series, bounds_of
from trackstop.transfer.warehouse.query.values import TIMING


class Sum(NamedTuple):
    of: str
    """What it takes from each unit."""
    function: str = "SUM"
    """How that is put together, both for units and for groups of them."""


def sums_of(request: Request, attributes: Collection[str]) -> dict[str, Sum]:
    sums, design = _Sums(request), request.design
    sums["units"] = Sum("1")
    sums |= {"first_at": Sum("micros", "MIN"), "last_at": Sum("micros", "MAX")}
    sums["unknown_arm"] = Sum("unknown_arm", "MIN")
    sums |= {name: Sum(name) for name in ("exposures", "crossed", "repeats", "conflicts")}
    if request.compares_spellings:
        sums["respelt"] = Sum("respelt")
    if request.counted_until is not None:
        earlier = f"micros <= {request.counted_until} AND value_0 IS NOT NULL"
        sums["earlier_count"] = Sum(f"CASE WHEN {earlier} THEN 1 END")
        sums["earlier_sum"] = Sum(f"CASE WHEN {earlier} THEN value_0 END")
    for series in request.series:
        sums.add_series(series)
    if design.covariate and (design.covariate.history_seconds or "covariate" in attributes):
        sums.add_pair("covariate", "covariate", "value_0")
    by_number = {each.number: each for each in request.series}
    for number, parts in design.ratios.items():
        if by_number.keys() >= {*parts}:
            sums.add_ratio(number, *(by_number[each] for each in parts))
    return sums


class _Sums(dict[str, Sum]):
    def __init__(self, request: Request) -> None:
        self._whole = {f"value_{each.number}" for each in request.series if each.is_whole}
        """The columns that hold whole numbers, which are quicker to multiply than decimals."""
        covariate = request.design.covariate
        if covariate and covariate.history_seconds and "value_0" in self._whole:
            is_whole = all(end == int(end) for end in (covariate.low, covariate.high))
            self._whole |= {"covariate"} if is_whole else set()

    def add_series(self, series: Series) -> None:
        n, support = series.number, series.family.support
        value = f"value_{n}"
        self._add_tally(value, value, f"{value} IS NOT NULL")
        self |= {f"{name}_{n}": Sum(f"{name}_{n}") for name in ("closed", *series.remarks)}
        self |= {f"{name}_{n}": Sum(f"{name}_{n}", "MIN") for name in TIMING}
        self[f"early_{n}"] = Sum(f"CASE WHEN nearest_{n} <= {DAY} THEN 1 END")
        if series.flags:
            self[f"rounded_{n}"] = Sum(f"rounded_{n}")
            self._add_tally(f"doubt_{n}", value, f"{value} IS NOT NULL AND unreadable_{n} > 0")
        if series.doubts_signs:
            for name, sql in (("negative", value), ("unsigned", f"unsigned_{n}")):
                self._add_tally(f"{name}_{n}", sql, f"unsigned_{n} IS NOT NULL")
        if support != tuple(map(float, bounds_of(*support))):
            self[f"least_{n}"], self[f"greatest_{n}"] = Sum(value, "MIN"), Sum(value, "MAX")
        if series.family.watches_shape:
            self[f"cubes_{n}"] = Sum(f"POWER(CAST({value} AS DOUBLE), 3)")
            self[f"zeros_{n}"] = Sum(f"CASE WHEN {value} = 0 THEN 1 END")

    def add_ratio(self, number: int, above: Series, below: Series) -> None:
        values = f"value_{above.number}", f"value_{below.number}"
        self.add_pair(f"value_{number}", *values)
        self[f"closed_{number}"] = Sum(f"closed_{above.number} * closed_{below.number}")
        if doubts := [f"unreadable_{each.number} > 0" for each in (above, below) if each.flags]:
            self.add_pair(f"doubt_{number}", *values, f"({' OR '.join(doubts)})")
        if signs := [f"unsigned_{n.number} IS NOT NULL" for n in (above, below) if n.doubts_signs]:
            first, second = (
                f"COALESCE(unsigned_{each.number}, {value})" if each.doubts_signs else value
                for each, value in zip((above, below), values, strict=True)
            )
            self.add_pair(f"negative_{number}", *values, f"({' OR '.join(signs)})")
            self.add_pair(f"unsigned_{number}", first, second, f"({' OR '.join(signs)})")

    def add_pair(self, name: str, first: str, second: str, *conditions: str) -> None:
        """Add the sums of two values and of their products, over the units that have both."""
        both = " AND ".join([f"{first} IS NOT NULL", f"{second} IS NOT NULL", *conditions])
        self._add_tally(f"{name}_first", first, both)
        self._add_tally(f"{name}_second", second, both)
        self[f"{name}_products"] = Sum(f"CASE WHEN {both} THEN {self._product(first, second)} END")

    def _add_tally(self, name: str, value: str, condition: str) -> None:
        for part, sql in (("count", "1"), ("sum", value), ("squares", self._product(value, value))):
            self[f"{name}_{part}"] = Sum(f"CASE WHEN {condition} THEN {sql} END")

    def _product(self, first: str, second: str) -> str:
        if {first, second} <= self._whole:
            return f"CAST({first} AS BIGINT) * {second}"
        # With any more digits Spark would round the product, and with fewer DuckDB would overflow.
        wide, narrow = (f"DECIMAL({digits}, {DECIMALS})" for digits in (19, 18))
        return f"CAST({first} AS {wide}) * CAST({second} AS {narrow})"
