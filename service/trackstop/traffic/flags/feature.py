"""One experiment as a GrowthBook feature. An SDK takes the first rule that applies to a unit.

1. An override forces its unit's arm.
2. The draw enrols a newcomer by the open round's ranges. A sticky unit keeps its arm instead.
3. A rule with no buckets keeps the arms of sticky units while enrolment is paused or reduced.
4. `serve` and the stop force one arm, in place of 2 and 3.
5. Under a rule that earns, newcomers get the leader once the budget is full.
6. Anyone else gets the fallback arm, which is the feature's default.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from trackstop.design.model import Design
from trackstop.experiments.experiment.draws import coverage_seed, covered_buckets
from trackstop.experiments.ledger.rounds import RoundDetail
from trackstop.targeting.hash import BUCKETS, bucket, seed_for
from trackstop.targeting.ranges import spans
from trackstop.traffic.flags.standing import Standing

Json: TypeAlias = dict[str, Any]
# An override is published as its unit's buckets under this many seeds, and not as its id. Another
# unit has the same buckets once in 10¹².
OVERRIDE_HASHES = 3


class Feature:
    def __init__(self, name: str, design: Design, detail: RoundDetail, standing: Standing) -> None:
        """`detail` holds the salt and the ranges of the open round."""
        self._name, self._design, self._standing = name, design, standing
        self._salt, self._ranges = detail.salt, detail.ranges

    def as_json(self) -> Json:
        fallback = self._design.positions[self._design.fallback_arm]
        return {"defaultValue": self._value(fallback), "rules": list(self._rules())}

    def _rules(self) -> Iterator[Json]:
        standing = self._standing
        yield from self._overrides()
        if standing.forced is not None:
            if standing.has_open_windows:
                # The exposure that this sends tells the server who has now seen another arm.
                yield self._experiment([], passing=range(len(standing.shown)))
            audience = {} if standing.is_for_everyone else self._audience()
            yield {"force": self._value(standing.forced)} | audience
            return
        withheld = [arm for arm, shown in enumerate(standing.shown) if shown != arm]
        if standing.coverage:
            in_play = [span for span in spans(self._ranges) if span[2] not in withheld]
            yield self._experiment(in_play, withheld) | self._audience() | self._filters()
        if standing.coverage < 1:
            yield self._experiment([], withheld)
        if standing.leader is not None:
            yield {"force": self._value(standing.leader)} | self._audience()

    def _overrides(self) -> Iterator[Json]:
        seeds = [seed_for("override", self._salt, number) for number in range(OVERRIDE_HASHES)]
        for unit, arm in self._standing.overrides:
            places = [(seed, bucket(seed, unit)) for seed in seeds]
            filters = [_filter(seed, range(place, place + 1)) for seed, place in places]
            yield {"force": self._value(arm), "filters": filters}

    def _experiment(self, ranges: list[tuple[int, int, int]], passing: Iterable[int]) -> Json:
        """A variation has one range, so an arm with several is listed once for each.

        An arm with none is listed too, or an SDK would draw its sticky units again. Those of a
        `passing` arm go on to the next rule.
        """
        names, passed = self._design.names, set(passing)
        idle = sorted(set(range(len(names))).difference(arm for _, _, arm in ranges))
        listed = [*ranges, *((0, 0, arm) for arm in idle)]
        return {
            "key": self._name,
            "phase": str(self._standing.round),
            "seed": self._salt,
            "hashAttribute": "id",
            "hashVersion": 2,
            # An SDK remembers arms under this, so an id that is used again inherits none.
            "bucketVersion": int(self._salt[:7], 16),
            "variations": [self._value(arm) for _, _, arm in listed],
            "meta": [
                {"key": names[arm]} | ({"passthrough": True} if arm in passed else {})
                for _, _, arm in listed
            ],
            "ranges": [[start / BUCKETS, end / BUCKETS] for start, end, _ in listed],
        }

    def _audience(self) -> Json:
        audience = self._design.audience
        return {"condition": audience.root} if audience else {}

    def _filters(self) -> Json:
        layer, coverage = self._design.layer, self._standing.coverage
        filters = [_filter(layer.seed, layer.buckets)] if layer else []
        if coverage < 1:
            filters.append(_filter(coverage_seed(self._salt), range(covered_buckets(coverage))))
        return {"filters": filters} if filters else {}

    def _value(self, position: int) -> Any:
        arm = self._design.arms[position]
        return arm.name if arm.payload is None else arm.payload


def _filter(seed: str, buckets: range) -> Json:
    ranges = [[buckets.start / BUCKETS, buckets.stop / BUCKETS]]
    return {"attribute": "id", "seed": seed, "hashVersion": 2, "ranges": ranges}
