"""Reward families. A new one is a file here and a line in the union.

The contract tests build every member from its fields' defaults, choices and `examples`.
"""

from typing import Annotated

from pydantic import Field

from trackstop.stats.families import bernoulli, bounded, exponential, gaussian, numeric, poisson
from trackstop.stats.part import default_tag

AnyFamily = Annotated[
    bernoulli.Bernoulli
    | gaussian.Gaussian
    | poisson.Poisson
    | exponential.Exponential
    | bounded.Bounded
    | numeric.Numeric,
    Field(discriminator="family"),
    default_tag("family", "bernoulli"),
]
