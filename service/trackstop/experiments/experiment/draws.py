"""The arms of an experiment whose reward is an event. They come from hashes of the unit, so that
an SDK finds the same ones without asking."""

from functools import lru_cache
from typing import TYPE_CHECKING

from trackstop.targeting.hash import BUCKETS, bucket, seed_for

if TYPE_CHECKING:
    from trackstop.experiments.experiment.experiment import Experiment


def drawn_arm(experiment: "Experiment", round_number: int, unit: str) -> int | None:
    """The arm that a round gives the unit. None outside the layer, or for another phase's round.

    The coverage is not checked. It may have changed since, and it has no bearing on the arm.
    """
    named, layer = experiment.ledger.round(round_number), experiment.design.layer
    if named is None or not unit or (layer and not layer.holds(unit)):
        return None
    return named.arm_of(unit)


@lru_cache(maxsize=4096)
def coverage_seed(salt: str) -> str:
    return seed_for("coverage", salt)


def covered_buckets(coverage: float) -> int:
    """A share above 0 always takes some units."""
    return max(round(coverage * BUCKETS), int(coverage > 0))


def is_in_coverage(salt: str, coverage: float, unit: str) -> bool:
    return bucket(coverage_seed(salt), unit) < covered_buckets(coverage)
