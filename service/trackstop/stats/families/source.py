"""Which events of the stream make a unit's value."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from trackstop.stats.part import Part
from trackstop.stats.values import Name
from trackstop.targeting.conditions import Condition

EXPOSURE = "Experiment Viewed"


def _is_absent(value: Any) -> bool:
    return value is None


class EventSource(Part):
    """The fields that every family has. With no `event`, the values are posted."""

    event: Annotated[Name | None, Field(examples=["Order Completed"])] = Field(
        None, exclude_if=_is_absent
    )
    """The name of the events that make a unit's value: whether it had one, for `bernoulli`, and
    otherwise how many."""
    value: Name | None = Field(None, exclude_if=_is_absent)
    """The events' property to add up, in place of counting them."""

    where: Annotated[Condition | None, Field(examples=[{"currency": "EUR"}])] = Field(
        None, exclude_if=_is_absent
    )
    """A condition on the events' properties. The others are passed over."""

    @model_validator(mode="after")
    def _names_its_event(self) -> Self:
        if self.event is None and (self.value or self.where):
            raise ValueError("value and where are about an event, so give its name as event")
        if self.event == EXPOSURE:
            raise ValueError(f"{EXPOSURE!r} is the exposure itself, and cannot be an outcome")
        return self

    def as_posted(self) -> Self:
        """The same family, with no word of where its values come from."""
        return self.model_copy(update=dict.fromkeys(EventSource.model_fields))
