"""Finds the experiments whose statistics can be done in one call, as the simulator's runs are.

On a few arms a look is nearly all overhead, so a transaction that touches fifty experiments pays
little more than for one. Each gets exactly the result that it would get alone.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from trackstop.experiments.kind import Kind

# With more arms than this, the overhead no longer matters.
MOST_ARMS = 100

AnyMethod = TypeVar("AnyMethod", bound=Kind)


def similar(methods: Iterable[AnyMethod]) -> list[list[AnyMethod]]:
    """Groups of two or more."""
    groups: defaultdict[str, list[AnyMethod]] = defaultdict(list)
    for method in methods:
        design = method.design
        # Rounds and pilots differ in shape from one experiment to the next, and the solver for
        # claims that form no star takes as many steps as its hardest run.
        plain = not (method.counts_by_round or design.reward.needs_pilot) and design.goal.star
        if plain and not (design.metrics or design.covariate) and len(design.arms) <= MOST_ARMS:
            groups[design.mathematics].append(method)
    return [group for group in groups.values() if len(group) > 1]
