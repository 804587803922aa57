"""The totals of one arm, or of one of its segments, checked and made exact."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from trackstop.experiments.commands.records.totals import tally_of
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.moments import Moments, Parts
from trackstop.experiments.records.segments import KnownValues, segment_name
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.faults import escaped
from trackstop.experiments.schemas.outcomes import (
    ArmSummary,
    GroupSummary,
    MetricSummary,
    RatioSummary,
)
from trackstop.stats.data.totals import Tally, exact
from trackstop.stats.families.base import ROUNDING, Family
from trackstop.stats.families.bernoulli import Bernoulli

# Segments' sums may differ from their arm's by this share of its values' size, for rounding.
SEGMENT_ROUNDING = 1e-3


@dataclass
class Group:
    """The totals of some units, as sent and as exact tallies. Each field is keyed by series."""

    given: dict[int, MetricSummary] = field(default_factory=dict)
    tallies: dict[int, Tally] = field(default_factory=dict)
    ratios: dict[int, Parts] = field(default_factory=dict)

    def moments(self) -> Moments:
        moments = Moments()
        moments.add_to("units", self.tallies[REWARD].size)
        for series, tally in self.tallies.items():
            moments.add_tally(series, tally)
        for series, parts in self.ratios.items():
            moments.add_parts(series, parts)
        return moments


@contextmanager
def possible(arm: str, pointer: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidError("impossible_totals", f"for {arm!r}, {error}", pointer) from None


def group_of(experiment: Experiment, arm: str, sent: GroupSummary, pointer: str) -> Group:
    design, group = experiment.design, Group()
    families = families_of(design)
    located: dict[int, tuple[MetricSummary, str]] = {REWARD: (sent, pointer)}
    for name, sums in sent.metrics.items():
        where = f"{pointer}/metrics/{escaped(name)}"
        located[experiment.series(name, where)] = sums, where
    for series, (sums, where) in located.items():
        with possible(arm, where):
            group.given[series], group.tallies[series] = sums, tally_of(families[series], sums)
    ratios = {design.metrics[series - 1].name: series for series in design.ratios}
    for name, products in sent.ratios.items():
        where = f"{pointer}/ratios/{escaped(name)}"
        if name not in ratios:
            raise InvalidError("unknown_metric", f"{name!r} is not one of the ratios", where)
        parts = design.ratios[ratios[name]]
        with possible(arm, where):
            found = parts_of(products, [(families[n], group.given.get(n)) for n in parts])
        if found.numerator.size:
            group.ratios[ratios[name]] = found
    return group


def parts_of(sent: RatioSummary, parts: list[tuple[Family, MetricSummary | None]]) -> Parts:
    tallies = []
    for (family, whole), own in zip(parts, (sent.numerator, sent.denominator), strict=True):
        if (sums := own or whole) is None:
            raise ValueError("a ratio needs the totals of its numerator and of its denominator")
        has_spread = sums.sum_squares is not None or sums.variance is not None
        if not (has_spread or sums.count < 2 or isinstance(family, Bernoulli)):
            raise ValueError("each part of a ratio needs sum_squares, or mean and variance")
        tallies.append(tally_of(family, sums))
    above, below = tallies
    if above.size != below.size:
        raise ValueError(
            f"the ratio's parts count {above.size:,} and {below.size:,} units: give its numerator "
            "and its denominator over the units that have both"
        )
    found = Parts(above, below, exact(sent.sum_products))
    slack = ROUNDING * float(above.squares + below.squares) / max(above.size, 1)
    if abs(found.covariance) > math.sqrt(abs(above.variance * below.variance)) + slack:
        raise ValueError("sum_products would make a correlation beyond 1")
    return found


def segments_of(
    experiment: Experiment,
    arms: Sequence[ArmSummary],
    wholes: Sequence[Group],
    known: KnownValues | None,
) -> dict[str, dict[int, Moments]]:
    """The summary's moments by segment and arm. Where an attribute has too many values, those with
    the most units keep their names."""
    design, read = experiment.design, []
    sizes: defaultdict[tuple[str, str], int] = defaultdict(int)
    for index, (arm, whole) in enumerate(zip(arms, wholes, strict=True)):
        for attribute, by_value in arm.segments.items():
            pointer = f"/arms/{index}/segments/{escaped(attribute)}"
            if attribute not in design.segments:
                detail = f"{attribute!r} is not one of the design's segments"
                raise InvalidError("unknown_segment", detail, pointer)
            groups = {
                value: group_of(experiment, arm.arm, sent, f"{pointer}/{escaped(value)}")
                for value, sent in by_value.items()
            }
            with possible(arm.arm, pointer):
                if any(s.mean is not None for each in groups.values() for s in each.given.values()):
                    raise ValueError("a segment's totals need sum, since a mean may be rounded")
                _check_within(whole, [*groups.values()], families_of(design))
            for value, group in groups.items():
                if moments := group.moments():
                    read.append((attribute, value, design.positions[arm.arm], moments))
                    sizes[attribute, value] += moments.count("units")
    known = known or experiment.ledger.cells.values.copy()
    names = {
        pair: segment_name(pair[0], known.admit(*pair))
        for pair in sorted(sizes, key=lambda pair: (-sizes[pair], pair))
    }
    found: dict[str, dict[int, Moments]] = {}
    for attribute, value, position, moments in read:
        found.setdefault(names[attribute, value], {}).setdefault(position, Moments()).add(moments)
    return found


def _check_within(whole: Group, segments: list[Group], families: dict[int, Family]) -> None:
    """What the segments leave of their arm's totals must be those of some other units."""
    for series in {series for each in segments for series in each.tallies}:
        rest = everyone = whole.tallies.get(series, Tally())
        for each in segments:
            rest = rest.minus(each.tallies.get(series, Tally()))
        if rest.size < 0:
            raise ValueError(
                f"the segments count {everyone.size - rest.size:,} units, and the arm only "
                f"{everyone.size:,}: a unit belongs to one value of an attribute"
            )
        slack = SEGMENT_ROUNDING * math.sqrt(everyone.size * everyone.squares)
        low, high = (rest.size * end if rest.size else 0 for end in families[series].support)
        if not low - slack <= rest.total <= high + slack:
            raise ValueError("the segments' sums do not add up to the arm's")
    if any(each.ratios.keys() - whole.ratios.keys() for each in segments):
        raise ValueError("a ratio that is given for a segment must be given for its arm too")
