"""The numbers and names that callers may send, with their limits."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

# Whole numbers up to here are exact in a float, and no sum of squares can overflow.
LARGEST_REWARD = 1e15
LARGEST_COUNT = 10**12
SMALLEST_SCALE = 1e-30
Number = Annotated[
    float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_REWARD, le=LARGEST_REWARD)
]
Share = Annotated[Number, Field(ge=0, le=1)]
Count = Annotated[int, Field(strict=True, ge=0, le=LARGEST_COUNT)]


def storable(text: str) -> str:
    """Refuse the text that PostgreSQL cannot store, so that both databases behave alike."""
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    return text


def _not_a_point(arm: Any) -> Any:
    if isinstance(arm, dict):
        raise ValueError('give the name as text; a point is named like "price=20, layout=grid"')
    return arm


Name = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(storable)]
ArmName = Annotated[Name, BeforeValidator(_not_a_point)]
