"""The prior over bets. Any prior fixed before the data is valid; a good one stops sooner."""

from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part

Size = Annotated[float, Field(strict=True, ge=1e-9, le=30)]
Split = Annotated[float, Field(strict=True, ge=0, le=1)]
Weight = Annotated[float, Field(strict=True, ge=1e-12, le=1e6)]


class Bets(NamedTuple):
    """A mixture of bets on two arms: each component's two tilts and its log weight."""

    first: Array
    second: Array
    log_weights: Array


class Prior(Part):
    """Independent priors over the size of an effect and over how two arms share the bet."""

    sizes: tuple[Size, ...] = Field(min_length=1, max_length=40)
    """Effect sizes in the family's unit: log odds, log ratio or standard deviations."""
    size_weights: tuple[Weight, ...] = Field(max_length=40)
    splits: tuple[Split, ...] = Field(min_length=2, max_length=16)
    """The part of the effect that is bet on a claim's first arm. Includes 0 and 1."""
    split_weights: tuple[Weight, ...] = Field(max_length=16)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (len(self.sizes), len(self.splits)) != (len(self.size_weights), len(self.split_weights)):
            raise ValueError("a prior needs one weight for each size and for each split")
        if not {0, 1} <= set(self.splits):
            raise ValueError("splits must include 0 and 1, or uneven counts give no evidence")
        return self

    @cached_property
    def size_shares(self) -> Array:
        return np.array(self.size_weights) / sum(self.size_weights)

    @cached_property
    def bets(self) -> Bets:
        return self.with_sizes(np.array(self.sizes), self.size_shares)

    @cached_property
    def either_way(self) -> "Prior":
        """The same prior for a pair in no particular order: each split is as likely reversed."""
        weights: dict[float, float] = {}
        for split, weight in zip(self.splits, self.split_weights, strict=True):
            for each in (round(split, 12), round(1 - split, 12)):
                weights[each] = weights.get(each, 0) + weight
        return Prior.model_construct(
            sizes=self.sizes,
            size_weights=self.size_weights,
            splits=tuple(weights),
            split_weights=tuple(weights.values()),
        )

    def with_sizes(self, sizes: Array, shares: Array) -> Bets:
        """Every pairing of these sizes, shaped (..., sizes), with this prior's splits."""
        splits = np.array(self.splits)
        weights = shares[:, None] * np.array(self.split_weights) / sum(self.split_weights)
        shape = (*sizes.shape[:-1], weights.size)
        return Bets(
            (sizes[..., None] * splits).reshape(shape),
            (sizes[..., None] * (1 - splits)).reshape(shape),
            np.log(weights.ravel()),
        )


def single_arm(sizes: Array, shares: Array) -> tuple[Array, Array]:
    """Tilts and log weights for one arm's confidence sequence.

    One arm carries half of an effect. The weights are flattened because an interval is read at
    every sample size, not only at the stop.
    """
    flatter = np.sqrt(shares)
    return sizes / 2, np.log(flatter / flatter.sum())
