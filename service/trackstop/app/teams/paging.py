"""Pages of short lists, whose cursor counts the items before it."""

from collections.abc import Callable

from trackstop.app.queries.paging import Paging
from trackstop.app.schemas.replies import Item, Page


def page_of(paging: Paging, fetch: Callable[[int, int], list[Item]]) -> Page[Item]:
    """`fetch` takes how many items to skip, and the most to give."""
    skip = int(paging.cursor or 0)
    items = fetch(skip, paging.limit + 1)
    following = str(skip + paging.limit) if len(items) > paging.limit else None
    return Page(items=items[: paging.limit], next_cursor=following)
