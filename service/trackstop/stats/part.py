"""The base of everything that a design is made of."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Part(BaseModel):
    """One class is the request schema, the stored design and the algorithm."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


def default_tag(field: str, tag: str) -> BeforeValidator:
    """Let callers leave out the tag of a union's usual member."""

    def add(value: Any) -> Any:
        return {field: tag, **value} if isinstance(value, dict) else value

    return BeforeValidator(add)
