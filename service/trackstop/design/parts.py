"""Every goal, sampling rule and stopping rule that a design can name. A new one is listed here."""

from typing import Annotated, get_args

from pydantic import Field

from trackstop.kinds.space.surrogate.space.rules import NormBound, Posterior, Surrogate
from trackstop.kinds.tree.structure.move import Move
from trackstop.kinds.tree.structure.sampling import TreeSearch
from trackstop.kinds.trial.dosing.rules import AnyDoseRule
from trackstop.kinds.trial.dosing.stopping import BoinStopping, TrialStopping
from trackstop.stats.goals import best, control, dose, top
from trackstop.stats.part import default_tag
from trackstop.stats.sampling import greedy, lucb, racing, thompson, top_two, tracking, uniform
from trackstop.stats.stopping import betting, chernoff, group_sequential, intervals

AnyGoal = Annotated[
    best.Best | top.Top | control.Control | dose.Dose | Move,
    Field(discriminator="kind"),
    default_tag("kind", "best"),
]

AnySampling = Annotated[
    tracking.Tracking
    | thompson.Thompson
    | greedy.Greedy
    | top_two.TopTwo
    | lucb.Lucb
    | racing.Racing
    | uniform.Uniform
    | Surrogate
    | TreeSearch
    | AnyDoseRule,
    Field(discriminator="rule"),
    default_tag("rule", "tracking"),
]

AnyStopping = Annotated[
    chernoff.Chernoff
    | intervals.Intervals
    | betting.Betting
    | group_sequential.GroupSequential
    | Posterior
    | NormBound
    | BoinStopping
    | TrialStopping,
    Field(discriminator="rule"),
    default_tag("rule", "chernoff"),
]


def usual_sampling(stopping: object) -> str | None:
    """The sampling rule that goes with a stopping rule, as a caller has sent it."""
    tag = stopping.get("rule") if isinstance(stopping, dict) else getattr(stopping, "rule", None)
    rules = get_args(get_args(AnyStopping)[0])
    return next((r.usual_sampling for r in rules if r.model_fields["rule"].default == tag), None)
