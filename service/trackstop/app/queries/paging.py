"""How a list is asked for, a page at a time."""

from typing import Annotated

from pydantic import Field

from trackstop.core.part import Part


class Paging(Part):
    limit: int = Field(100, ge=1, le=1000, description="The most items on a page.")
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = Field(
        None, description="The `next_cursor` of the previous page."
    )
