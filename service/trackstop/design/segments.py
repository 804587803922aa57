"""The attributes by which a comparison's results can be divided."""

from typing import Annotated

from pydantic import AfterValidator, Field

from trackstop.stats.values import storable

MOST_ATTRIBUTES = 5
# Each attribute's first values get a segment each. The later ones share one.
MOST_VALUES = 50
LONGEST_VALUE = 100
# Arms times attributes. It bounds the table, which has a cell for each round, arm and segment.
MOST_SEGMENTED_ARMS = 100
# Under these names, SDKs send the unit's own id.
ID_ATTRIBUTES = {"id", "targetingKey"}

Attribute = Annotated[
    str,
    Field(min_length=1, max_length=64, pattern=r"^[^=]*$", examples=["device"]),
    AfterValidator(storable),
]


def check_segments(attributes: tuple[str, ...], arms: int) -> tuple[str, ...]:
    if len(set(attributes)) < len(attributes):
        raise ValueError("the attributes must differ")
    if named := ID_ATTRIBUTES.intersection(attributes):
        raise ValueError(f"{min(named)!r} names one unit, and a segment is a group of many")
    if len(attributes) * arms > MOST_SEGMENTED_ARMS:
        raise ValueError(f"arms × segments may be at most {MOST_SEGMENTED_ARMS}")
    return attributes
