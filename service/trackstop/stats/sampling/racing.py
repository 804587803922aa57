"""Racing: equal turns for the arms that are still in question."""

from typing import ClassVar, Literal

from trackstop.stats.sampling.uniform import InTurn


class Racing(InTurn):
    """Sample each surviving arm once a lap, and drop those that the stopping rule separates."""

    rule: Literal["racing"] = "racing"

    races: ClassVar[bool] = True
