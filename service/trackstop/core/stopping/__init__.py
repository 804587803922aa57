"""Stopping rules. A new one is a file here and a line in the union."""

from typing import Annotated, get_args

from pydantic import Field

from trackstop.core.part import default_tag
from trackstop.core.stopping import betting, boin, chernoff, group_sequential, intervals
from trackstop.core.surrogate.space.rules import NormBound, Posterior

AnyStopping = Annotated[
    chernoff.Chernoff
    | intervals.Intervals
    | betting.Betting
    | group_sequential.GroupSequential
    | Posterior
    | NormBound
    | boin.BoinStopping
    | boin.TrialStopping,
    Field(discriminator="rule"),
    default_tag("rule", "chernoff"),
]


def usual_sampling(stopping: object) -> str | None:
    """The sampling rule that goes with a stopping rule, as a caller has sent it."""
    tag = stopping.get("rule") if isinstance(stopping, dict) else getattr(stopping, "rule", None)
    rules = get_args(get_args(AnyStopping)[0])
    return next((r.usual_sampling for r in rules if r.model_fields["rule"].default == tag), None)
