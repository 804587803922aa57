"""The fields of a design, checked as a whole and with every default resolved."""

import secrets
from collections import Counter
from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from trackstop.design import spaces
from trackstop.design.arms import MOST_ARMS, Arm, NamedArm, Split
from trackstop.design.metrics import MOST_METRICS, Metric
from trackstop.design.parts import AnyGoal, AnySampling, AnyStopping, usual_sampling
from trackstop.design.segments import MOST_ATTRIBUTES, Attribute
from trackstop.design.targeting import Layer
from trackstop.design.validation import RULES, Draft
from trackstop.design.window import LONGEST_WINDOW, Window
from trackstop.kinds.space.surrogate.space.rules import Model
from trackstop.kinds.space.surrogate.space.space import LONGEST_POINT, Space
from trackstop.stats.bets.prior import Prior
from trackstop.stats.covariates.pairs import Covariate
from trackstop.stats.data.doubts import Accepted
from trackstop.stats.families import AnyFamily
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.goals.best import Best
from trackstop.stats.part import Part
from trackstop.stats.values import Count, Number, Share
from trackstop.targeting.conditions import Condition


class DesignFields(Part):
    """Each field is judged by the ones before it, so their order matters."""

    space: Space | None = Field(None, exclude_if=lambda space: space is None)
    """In place of `arms`: parameters, of which the best setting is sought."""
    arms: tuple[NamedArm, ...] = Field(max_length=MOST_ARMS)
    """At least two names, or objects with a name and a payload. With a `space`, none."""
    reward: AnyFamily = Bernoulli()
    """The kind of reward."""
    goal: AnyGoal = Best()
    """What the experiment should find."""
    model: Model | None = Field(None, exclude_if=lambda model: model is None)
    """With a `space`: what is known of the function. It asks for the proven rule."""
    delta: Annotated[Number, Field(ge=1e-100, le=0.5)] = 0.05
    """The largest accepted probability of a wrong answer."""
    window: Window | None = Field(
        default_factory=lambda fields: Draft(fields).usual_window(), validate_default=True
    )
    """For outcomes that come late or not at all. Default: a day if the reward is an event."""
    sampling: AnySampling = Field(
        default_factory=lambda fields: Draft(fields).usual_sampling(), validate_default=True
    )
    """How the next arm is chosen. Default: `tracking`; `boin` for a Bernoulli dose goal, and
    `tree_search` for a move."""
    stopping: AnyStopping = Field(
        default_factory=lambda fields: Draft(fields).usual_stopping(), validate_default=True
    )
    """When to stop. Default: `chernoff` with the `mixture` threshold; `betting` for bounded
    rewards that are events or have a window of an hour or more; `boin` with `boin`; `trial` with
    other dose rules."""
    expected_effect: Annotated[Number, Field(gt=0)] | None = None
    """A guess at the gap between the two best means. A wrong one costs time, never validity."""
    baseline: Number | None = None
    """A guess at the level of the means."""
    min_observations: Count = 0
    """Nothing stops or is eliminated before this, except for safety. If it is left out, `numeric`
    values need 1,000 observations of each arm."""
    max_observations: Annotated[Count, Field(ge=1)] | None = Field(None, validate_default=True)
    """Enrolment ends when observations and pending assignments reach this."""
    rounds: Literal["auto", "manual"] = "auto"
    """With `manual`, the published weights change only when a round is opened."""
    fallback_arm: str = Field(
        default_factory=lambda fields: Draft(fields).usual_fallback(), max_length=LONGEST_POINT
    )
    """Served to whoever is not enrolled. Default: the control, else the first arm. In a space it
    names a point, as in `price=20, layout=grid`, and the default is the middle."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**53)] = Field(
        default_factory=lambda: secrets.randbelow(2**53)
    )
    """Makes a run repeatable. Default: random."""
    prior: Prior = Field(default_factory=lambda fields: Draft(fields).usual_prior())
    """The mixture's prior. Default: derived from the rest of the design."""
    accept: Accepted = ()
    """Warnings that hold nothing back. While one of them stands, the guarantee is `heuristic`."""
    metrics: tuple[Metric, ...] = Field((), max_length=MOST_METRICS)
    """Further numbers about the same units: guardrails, or only reported."""
    segments: tuple[Attribute, ...] = Field(
        (), max_length=MOST_ATTRIBUTES, exclude_if=lambda attributes: not attributes
    )
    """The attributes, such as `device`, by which results can be divided. A unit keeps the values
    that it had when it was enrolled. Segments are reported, and never decide."""
    covariate: Covariate | None = Field(
        default_factory=lambda fields: Draft(fields).usual_covariate()
    )
    """The range of a number that each assignment may bring, to lower the rewards' variance.
    Default: where the reward is a bounded event, its own value over the four weeks before. Null
    turns that off."""
    coverage: Share = 1.0
    """The share of new units that is enrolled at first. The rest get `fallback_arm`."""
    audience: Condition | None = Field(None, exclude_if=lambda audience: audience is None)
    """Only units whose attributes match this are enrolled, or are served the winner."""
    layer: Layer | None = Field(None, exclude_if=lambda layer: layer is None)
    """Only units in this range of the layer are enrolled. No other experiment may overlap it."""
    on_stop: Literal["recommendation", "if_confident", "fallback"] = Field(
        default_factory=lambda fields: Draft(fields).usual_on_stop()
    )
    """What is served after the stop. `if_confident`, the default, serves `fallback_arm` unless
    the decision is confident or a space has converged. Under `thompson` the default is
    `recommendation`. A withdrawn answer is never served."""
    min_seconds: Annotated[Number, Field(ge=0, le=LONGEST_WINDOW)] = Field(
        default_factory=lambda fields: Draft(fields).usual_min_seconds()
    )
    """No claim about the reward passes until the units that count arrived over this long a time.
    Default: a week if the reward is an event or the window is an hour or more, and otherwise 0."""
    split: Split | None = None
    """The share that you meant each arm to have, in data that the service did not assign. Without
    it, their counts must fit the equal split, the service's assignments or its weights."""
    missing: Literal["skip"] | None = None
    """`skip` says that whether a unit has an outcome does not depend on its arm or its value, so
    that units without one can be left out."""
    totals: Literal["separate"] | None = None
    """`separate` says that every key, file and posted outcome counts different units."""
    links: Literal["count"] | None = None
    """`count` says that no arm changes how often people log in, so that an event counts which
    reaches a unit only through a login after its exposure."""

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        optional = cls.model_fields.keys() - {"arms", "covariate"}
        given = {k: v for k, v in fields.items() if v is not None or k not in optional}
        if "space" in given and given.get("arms") is None:
            given["arms"] = ()
        rule = usual_sampling(given.get("stopping"))
        return given if rule is None else {"sampling": {"rule": rule}} | given

    @field_validator("arms")
    @classmethod
    def _can_be_compared(cls, arms: tuple[Arm, ...], info: ValidationInfo) -> tuple[Arm, ...]:
        if info.data.get("space", "refused") is not None:
            return arms
        if len(arms) < 2:
            raise ValueError("an experiment needs at least 2 arms")
        name, times = Counter(arm.name for arm in arms).most_common(1)[0]
        if times > 1:
            raise ValueError(f"arm names must differ, but {name!r} appears {times} times")
        return arms

    @field_validator("*")
    @classmethod
    def _suits_the_rest(cls, value: Any, info: ValidationInfo) -> Any:
        """Judge a field by the ones before it, unless one of those has already failed."""
        assert info.field_name is not None
        earlier = takewhile(lambda name: name != info.field_name, cls.model_fields)
        if not info.data.keys() >= set(earlier) or (info.field_name, value) == ("covariate", None):
            return value
        name, draft = info.field_name, Draft(info.data)
        if info.data.get("space") is not None:
            value = spaces.check(name, value, cls.model_fields[name].default, draft)
            if name == "fallback_arm":
                return value
        if "goal" in info.data:
            draft.goal.check_setting(name, value)
        return RULES[name](value, draft) if name in RULES else value
