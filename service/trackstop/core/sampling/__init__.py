"""Sampling rules. A new one is a file here and a line in the union."""

from typing import Annotated

from pydantic import Field

from trackstop.core.dosing.rules import AnyDoseRule
from trackstop.core.part import default_tag
from trackstop.core.sampling import greedy, lucb, racing, top_two, tracking, tree_search, uniform
from trackstop.core.surrogate.space.rules import Surrogate

AnySampling = Annotated[
    tracking.Tracking
    | greedy.Greedy
    | top_two.TopTwo
    | lucb.Lucb
    | racing.Racing
    | uniform.Uniform
    | Surrogate
    | tree_search.TreeSearch
    | AnyDoseRule,
    Field(discriminator="rule"),
    default_tag("rule", "tracking"),
]
