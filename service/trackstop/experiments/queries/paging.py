"""How a list is asked for, a page at a time."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from trackstop.experiments.schemas.replies import Item, Page
from trackstop.stats.part import Part


class Paging(Part):
    limit: int = Field(100, ge=1, le=1000, description="The most items on a page.")
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = Field(
        None, description="The `next_cursor` of the previous page."
    )


def page_of(paging: Paging, fetch: Callable[[int, int], list[Item]]) -> Page[Item]:
    """For short lists, whose cursor counts the items before it.

    `fetch` takes how many items to skip, and the most to give.
    """
    skip = int(paging.cursor or 0)
    items = fetch(skip, paging.limit + 1)
    following = str(skip + paging.limit) if len(items) > paging.limit else None
    return Page(items=items[: paging.limit], next_cursor=following)
