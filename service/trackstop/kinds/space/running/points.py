"""Checking the points that callers name."""

from collections.abc import Mapping, Sequence

from trackstop.design.model import Design
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.faults import escaped
from trackstop.kinds.space.surrogate.space.parameter import Value
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS, PointError


def checked(design: Design, arms: Sequence[str | Mapping[str, Value]], pointer: str) -> list[str]:
    """The points' names. It refuses a point outside the space, or more than there is room for."""
    space = design.problem.space
    try:
        names = [space.name(space.values(arm) if isinstance(arm, str) else arm) for arm in arms]
    except PointError as error:
        if error.parameter is not None and not isinstance(arms[0], str):
            pointer += f"/{escaped(error.parameter)}"
        raise InvalidError("invalid_point", str(error), pointer) from None
    new = unknown(design, names)
    if new and len(design.arms) + len(new) > MOST_POINTS:
        raise ConflictError(
            "too_many_points",
            f"An experiment holds at most {MOST_POINTS:,} distinct points. Use those that it "
            "has, or round yours to fewer values.",
            pointer or None,
        )
    return names


def unknown(design: Design, names: Sequence[str]) -> list[str]:
    """The names that are not among the arms yet, each given once."""
    return [name for name in dict.fromkeys(names) if name not in design.positions]
