"""The tables of the event stream, and a tuple type for each.

Messages, links and exclusions belong to no experiment. Their `scope` is the prefix of the key that
sent them, and they bear on the experiments whose ids start with it.
"""

from typing import NamedTuple

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text, text

from trackstop.storage.columns import index_where_given, key, metadata, owner, required

_TRACKED = text("type = 'track'")

messages = Table(
    "messages",
    metadata,
    # Numbers rise with arrival, but replicas may commit them out of order, so no count relies on
    # that.
    key("number", BigInteger().with_variant(Integer, "sqlite")),
    required("scope", Text),
    required("id", Text),
    required("type", Text),
    required("name", Text),
    required("unit", Text),
    Column("login", Text),
    required("at", BigInteger),
    required("received_at", BigInteger),
    Column("properties", Text),
    Column("fault", Text),
    Column("leeway", Integer),
    # This finds a unit's events, and keeps a retry from being stored. A messageId that is used
    # again for another unit or event, as an order's number may be, loses nothing.
    Index("messages_unit", "unit", "name", "id", "type", "scope", unique=True),
    index_where_given("messages_login", "login", unique=False),
    Index("messages_name", "name", "number", sqlite_where=_TRACKED, postgresql_where=_TRACKED),
    sqlite_autoincrement=True,
)

# Each link has a row in both directions.
links = Table(
    "links",
    metadata,
    key("unit", Text),
    key("other", Text),
    key("scope", Text),
    required("to_login", Boolean),
    required("at", BigInteger),
    required("received_at", BigInteger),
)

exclusions = Table(
    "exclusions",
    metadata,
    key("unit", Text),
    key("scope", Text),
    required("at", BigInteger),
    required("author", Text),
    required("reason", Text),
)

# Which experiments are made of which events. Times are in microseconds.
listeners = Table(
    "listeners",
    metadata,
    owner(),
    key("event", Text),
    required("grace", BigInteger),
    required("reach", BigInteger),
    Index("listeners_grace", "grace"),
)

# What has been committed for an experiment, and what its next transaction must take in.
inbox = Table(
    "inbox",
    metadata,
    owner(),
    key("received_at", BigInteger),
    key("token", Text),
    required("size", Integer),
    required("kind", Text),
    required("content", Text),
)


class MessageRow(NamedTuple):
    number: int
    scope: str
    id: str
    type: str
    """Segment's type of message, or `invalid`."""
    name: str
    """The event's, or empty."""
    unit: str
    """The anonymous id if it has one, and otherwise the user's."""
    login: str | None
    """The user's id, if it has both."""
    at: int
    """When it happened, by the server's clock."""
    received_at: int
    properties: str | None
    fault: str | None
    leeway: int | None = None
    """How much later it happened, if what was taken for its time in transit was a slow clock."""

    @property
    def latest(self) -> int:
        return self.at + (self.leeway or 0)


class LinkRow(NamedTuple):
    unit: str
    other: str
    scope: str
    to_login: bool
    at: int
    received_at: int


class ExclusionRow(NamedTuple):
    unit: str
    scope: str
    at: int
    author: str
    reason: str


class ListenerRow(NamedTuple):
    experiment: int
    event: str
    grace: int
    """An event that is delayed by less than this cannot have missed a window."""
    reach: int
    """How long before a window closes an event may have happened, and still be needed."""


class InboxRow(NamedTuple):
    experiment: int
    received_at: int
    token: str
    size: int
    """The number of items in `content`."""
    kind: str
    content: str
    """A JSON list."""
