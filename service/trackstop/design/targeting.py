"""Which units an experiment is for: its audience, and its part of a layer."""

from functools import cached_property
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from trackstop.design.segments import ID_ATTRIBUTES
from trackstop.stats.part import Part
from trackstop.stats.values import Name, Share
from trackstop.targeting.conditions import Condition
from trackstop.targeting.hash import BUCKETS, bucket, seed_for

# An exposure carries the unit's attributes beside these properties of its own.
EXPOSURE_PROPERTIES = ("experiment_id", "variation_id", "round", "sticky")


class Layer(Part):
    """Every unit has one place between 0 and 1 in a layer, so experiments whose ranges of it do
    not overlap share no unit."""

    model_config = ConfigDict(serialize_by_alias=True)

    id: Name
    """Any name. It means the same layer to every team on the server."""
    start: Share = Field(alias="from")
    """Where the range starts. It is rounded to four decimals."""
    end: Share = Field(alias="to")
    """Where the range ends, and the next may start."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if not self.buckets:
            raise ValueError("to must exceed from by at least 0.0001")
        return self

    @cached_property
    def buckets(self) -> range:
        return range(round(self.start * BUCKETS), round(self.end * BUCKETS))

    @cached_property
    def seed(self) -> str:
        return seed_for("layer", self.id)

    def holds(self, unit: str) -> bool:
        return bucket(self.seed, unit) in self.buckets


def check_audience(audience: Condition, *, is_fed: bool) -> Condition:
    if named := audience.attributes & ID_ATTRIBUTES:
        raise ValueError(
            f"an audience cannot read {min(named)}, because a design is published and is never "
            "erased: give those units an attribute, or use overrides"
        )
    if is_fed and (taken := audience.attributes.intersection(EXPOSURE_PROPERTIES)):
        raise ValueError(f"{min(taken)} is a property of the exposure: rename the attribute")
    return audience
