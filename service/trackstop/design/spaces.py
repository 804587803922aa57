"""What a design with a space must satisfy, and which of a design's fields it cannot honour."""

from collections.abc import Callable
from typing import Any

from trackstop.design.validation import Draft
from trackstop.kinds.space.surrogate.space.rules import (
    LARGEST_GRID,
    LONGEST_LENGTH,
    SMALLEST_DELTA,
    Model,
    NormBound,
    Surrogate,
)
from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.stats.goals.best import Best
from trackstop.stats.wording import listed

# Any other field is refused unless it has its default, so a new one is never silently ignored.
HONOURED = {
    *("space", "reward", "min_observations", "window", "seed", "prior", "accept"),
    *("coverage", "audience", "layer", "on_stop", "min_seconds", "missing", "totals"),
    *("id", "name", "description"),
}
REASONS = {
    "expected_effect": "the model learns the function's size from the data",
    "baseline": "the model learns the function's level from the data",
    "rounds": "it publishes no weights, so ask for each point or for a batch",
    "metrics": "the model is of one reward, and a guardrail needs a reference arm",
    "covariate": "the model takes each point's plain mean",
}


def check(field: str, value: Any, default: Any, draft: Draft) -> Any:
    if field in _RULES:
        return _RULES[field](value, draft.fields["space"], draft)
    if field not in HONOURED and value != default:
        reason = REASONS.get(field, "it needs a fixed list of arms")
        raise ValueError(f"a space takes no {field}: {reason}")
    return value


def _arms(arms: Any, space: Space, draft: Draft) -> Any:
    if arms:
        raise ValueError("give either arms or a space; a list of arms can be a parameter's choices")
    return arms


def _goal(goal: Any, space: Space, draft: Draft) -> Any:
    if not isinstance(goal, Best):
        raise ValueError("a space has one goal, best: the others compare a fixed list of arms")
    return goal


def _model(model: Model | None, space: Space, draft: Draft) -> Model | None:
    if model is None:
        return None
    if real := [name for name, each in space.root.items() if each.levels is None]:
        raise ValueError(f"the proven rule checks every point, so {listed(real)} must have a step")
    if space.size > LARGEST_GRID:
        raise ValueError(
            f"the proven rule checks every point, and takes at most {LARGEST_GRID:,}: "
            "use larger steps"
        )
    if isinstance(model.length_scale, dict) and model.length_scale.keys() != space.root.keys():
        raise ValueError(
            f"length_scale needs one number, or one for each of {listed([*space.root])}"
        )
    family = draft.family
    has_sd = family.variance_is_fixed and not family.estimates_variance
    if not has_sd and family.support[1] == float("inf"):
        raise ValueError(
            "the proven rule needs a bound on the noise: gaussian with sd, bernoulli or bounded"
        )
    if not draft.goal.margin:
        raise ValueError("the proven rule needs goal.epsilon")
    _check_units(model, space, draft.goal.margin)
    return model


def _check_units(model: Model, space: Space, epsilon: float) -> None:
    """A model in the wrong units rules out so much that the rule stops before data can object."""
    for (name, parameter), length in zip(space.root.items(), model.lengths(space), strict=True):
        if length > LONGEST_LENGTH and parameter.choices is None:
            raise ValueError(
                f"length_scale is a share of each range, and at most {LONGEST_LENGTH}: for "
                f"{name!r}, divide a length in its own units by high − low"
            )
    if (largest := model.largest_difference(space)) <= epsilon:
        raise ValueError(
            f"under this model no two points differ by more than {largest:.3g}, which is within "
            "goal.epsilon, so any point would do: amplitude is in reward units"
        )


def _delta(delta: float, space: Space, draft: Draft) -> float:
    if delta < SMALLEST_DELTA and draft.fields["model"] is None:
        raise ValueError(
            f"the stop under the model counts random paths, so delta must be at least "
            f"{SMALLEST_DELTA}; the proven rule takes any"
        )
    return delta


def _sampling(rule: Any, space: Space, draft: Draft) -> Any:
    if not isinstance(rule, Surrogate):
        raise ValueError("a space is sampled by its model: leave out sampling")
    return rule


def _stopping(rule: Any, space: Space, draft: Draft) -> Any:
    if rule.method != "space" or isinstance(rule, NormBound) != bool(draft.fields["model"]):
        raise ValueError("a space stops by posterior or, with a model, by norm_bound: leave it out")
    return rule


def _max_observations(budget: int | None, space: Space, draft: Draft) -> int | None:
    if budget is None and not draft.goal.margin:
        raise ValueError(
            "a space needs goal.epsilon, the smallest difference that matters, or "
            "max_observations: no point can be shown to be exactly the best"
        )
    return budget


def _fallback_arm(name: str, space: Space, draft: Draft) -> str:
    return space.name(space.values(name))


_RULES: dict[str, Callable[[Any, Space, Draft], Any]] = {
    "arms": _arms,
    "goal": _goal,
    "model": _model,
    "delta": _delta,
    "sampling": _sampling,
    "stopping": _stopping,
    "max_observations": _max_observations,
    "fallback_arm": _fallback_arm,
}
