"""The schema.

Assignments, observations, events, summaries and corrections are the records: they are only ever
added, and each takes the next `sequence` number of its experiment. The other tables are kept
beside them in the same transaction, so that no request reads history. Every key starts with the
experiment, times are microseconds since 1970 in UTC, and exact sums are decimal text.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_name)s_key",
    }
)


def _owner(*, key: bool = True) -> Column[Any]:
    owner = ForeignKey("experiments.key", ondelete="CASCADE")
    return Column(
        "experiment", BigInteger, owner, primary_key=key, nullable=False, autoincrement=False
    )


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _index_where_given(name: str, *columns: str, unique: bool) -> Index:
    given = text(f"{columns[-1]} IS NOT NULL")
    return Index(name, *columns, unique=unique, sqlite_where=given, postgresql_where=given)


experiments = Table(
    "experiments",
    metadata,
    # Never reused, so an id that is deleted and created again shares nothing with its past.
    _key("key", BigInteger().with_variant(Integer, "sqlite")),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("description", Text),
    _required("search", Text),
    _required("created_at", BigInteger),
    _required("design", Text),
    sqlite_autoincrement=True,
)

# The one row that every write locks and rewrites, kept small for that reason.
states = Table(
    "states",
    metadata,
    _owner(),
    _required("revision", BigInteger),
    _required("state", Text),
    Column("due_at", BigInteger),
    _required("progress", Text),
    _required("decision", Text),
    # Whether there are outcomes that the stored decision has not looked at.
    Column("stale", Boolean, nullable=False, server_default=false()),
    # Null while the totals have yet to be rebuilt from the records, within a migration.
    Column("saved_at", BigInteger),
    _index_where_given("states_due", "due_at", unique=False),
)

memories = Table("memories", metadata, _owner(), _key("name", Text), _required("value", Text))

# The arms of a space, which are added as they are used. A name holds the point's values. Arm 0 is
# the design's fallback, and has no row.
points = Table("points", metadata, _owner(), _key("arm", Integer), _required("name", Text))

rounds = Table(
    "rounds",
    metadata,
    _owner(),
    _key("number", Integer),
    _required("sequence", BigInteger),
    _required("at", BigInteger),
    _required("enrolled", BigInteger),
    _required("weights", Text),
    Column("centre", Double),
    # The covariate's line: a reward is predicted as centre + slope·(covariate − pivot).
    Column("slope", Double),
    Column("pivot", Double),
    Column("detail", Text),
)

# The rounds of the table of totals. `start` is the sequence number at which one begins, `source`
# says how its units came to their arms, and `before` counts the units ahead of it. `round` names
# the published weights that assigned them, if any did. The rest describes a key or a file.
periods = Table(
    "periods",
    metadata,
    _owner(),
    _key("start", BigInteger),
    _required("source", Integer),
    _required("before", BigInteger),
    Column("round", Integer),
    Column("key", Text),
    _required("final", Boolean),
    Column("split", Text),
    _required("saved", BigInteger),
)

# The table of totals: exact moments by period, arm and segment. `saved` numbers the save that last
# wrote the row, so that a process with an older copy reads only what has changed.
cells = Table(
    "cells",
    metadata,
    _owner(),
    _key("period", BigInteger),
    _key("arm", Integer),
    _key("segment", Text),
    _required("saved", BigInteger),
    _required("content", Text),
)

# What happened to an enrolled unit without counting: refused posts, and being served another arm.
asides = Table(
    "asides", metadata, _owner(), _key("subject", BigInteger), _required("content", Text)
)

assignments = Table(
    "assignments",
    metadata,
    _key("experiment", BigInteger),
    _key("sequence", BigInteger),
    _required("at", BigInteger),
    _required("token", Text),
    _required("arm", Integer),
    _required("round", Integer),
    Column("unit", Text),
    Column("covariate", Double),
    Column("segments", Text),
    Index("assignments_time", "experiment", "at", "sequence"),
    _index_where_given("assignments_unit", "experiment", "unit", unique=True),
)

# `subject` is the assignment's sequence number or, with no assignment, the observation's own.
# As the key, it lets the database itself refuse a second reward.
observations = Table(
    "observations",
    metadata,
    _key("experiment", BigInteger),
    _key("subject", BigInteger),
    _required("sequence", BigInteger),
    _required("at", BigInteger),
    _required("arm", Integer),
    _required("reward", Double),
    Column("round", Integer),
    Column("id", Text),
    Column("occurred_at", BigInteger),
    Column("metrics", Text),
    _index_where_given("observations_id", "experiment", "id", unique=True),
)

# Whatever else is posted about a subject: further amounts, and metrics that come with no reward.
events = Table(
    "events",
    metadata,
    _key("experiment", BigInteger),
    _key("subject", BigInteger),
    _key("sequence", BigInteger),
    _required("at", BigInteger),
    _required("arm", Integer),
    Column("reward", Double),
    Column("round", Integer),
    Column("id", Text),
    Column("occurred_at", BigInteger),
    Column("metrics", Text),
    _index_where_given("events_id", "experiment", "id", unique=True),
)

# These have no foreign key, because PostgreSQL checks one row by row, which doubles the cost of
# an insert. Every write locks the experiment's state, which a deletion removes first, so no row
# outlives its owner.
PER_VISITOR = (assignments, observations, events)

# Totals that were put under a key or imported from a file. The last of each key counts.
summaries = Table(
    "summaries",
    metadata,
    _owner(),
    _key("kind", Text),
    _key("key", Text),
    _key("sequence", BigInteger),
    _required("at", BigInteger),
    _required("author", Text),
    Column("round", Integer),
    _required("totals", Text),
    _required("patients", Integer),
    Column("detail", Text),
)

# The whole state of a subject after the correction, and before it. The last one counts.
corrections = Table(
    "corrections",
    metadata,
    _owner(),
    _key("subject", BigInteger),
    _key("sequence", BigInteger),
    _required("at", BigInteger),
    _required("author", Text),
    _required("reason", Text),
    Column("arm", Integer),
    Column("reward", Double),
    _required("void", Boolean),
    Column("previous_arm", Integer),
    Column("previous_reward", Double),
    Column("metrics", Text),
    Column("previous_metrics", Text),
)

# What a dose trial records beside its outcomes: about a `cohort`, about a `subject`, or neither.
trial_events = Table(
    "trial_events",
    metadata,
    _owner(),
    _key("sequence", BigInteger),
    _required("at", BigInteger),
    _required("author", Text),
    _required("event", Text),
    Column("cohort", Integer),
    Column("subject", BigInteger),
    Column("value", BigInteger),
    Column("note", Text),
    Column("detail", Text),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    _owner(),
    _key("sequence", BigInteger),
    _required("at", BigInteger),
    _required("event", Text),
    _required("detail", Text),
)

# Answers kept for idempotency keys. `key` is a hash of the experiment's id, the route and the key.
replies = Table(
    "replies",
    metadata,
    _owner(key=False),
    _key("key", Text),
    _required("fingerprint", Text),
    _required("created", Boolean),
    _required("body", Text),
    _required("expires_at", BigInteger),
    Index("replies_expiry", "expires_at"),
    Index("replies_experiment", "experiment"),
)

# Each experiment's part of the flags document, if its reward is an event. `version` is a digest of
# the content. Its index lets the sum of all versions be read without the contents.
features = Table(
    "features",
    metadata,
    _owner(),
    _required("version", BigInteger),
    _required("content", Text),
    Index("features_version", "version"),
)

# The buckets of a layer, from `low` up to `high`, that an experiment holds until it stops.
layers = Table(
    "layers",
    metadata,
    _owner(),
    _required("layer", Text),
    _required("low", Integer),
    _required("high", Integer),
    Index("layers_layer", "layer"),
)

# An experiment that has been deleted, and whose rows are being removed a step at a time.
deletions = Table("deletions", metadata, _owner())

# In these two, an empty `prefix` covers every experiment.
api_keys = Table(
    "api_keys",
    metadata,
    _key("name", Text),
    _required("role", Text),
    _required("prefix", Text),
    Column("digest", Text, nullable=False, unique=True),
    _required("created_at", BigInteger),
    _required("author", Text),
    # The widest prefix that covered this key's when it was made. It outlives that prefix's keys.
    Column("team", Text, nullable=False, server_default=""),
    # Only for the site role, whose key is no secret.
    Column("site_key", Text),
    Index("api_keys_team", "team"),
)

webhooks = Table(
    "webhooks",
    metadata,
    _key("id", Text),
    _required("url", Text),
    _required("events", Text),
    _required("prefix", Text),
    _required("secret", Text),
    _required("created_at", BigInteger),
    _required("author", Text),
    _required("disabled", Boolean),
    _required("failures", Integer),
    Column("failing_since", BigInteger),
    Column("succeeded_at", BigInteger),
    Column("paused_until", BigInteger),
    Column("disabled_reason", Text),
    Column("rotation", Text),
)

# No foreign key, so that deleting a webhook can never fail the write that causes an event.
deliveries = Table(
    "deliveries",
    metadata,
    _key("webhook", Text),
    _key("at", BigInteger),
    _key("id", Text),
    _required("event", Text),
    _required("experiment_id", Text),
    _required("body", Text),
    _required("state", Text),
    _required("attempts", Integer),
    Column("due_at", BigInteger),
    Column("status", Integer),
    Column("error", Text),
    _index_where_given("deliveries_due", "webhook", "due_at", unique=False),
    Index("deliveries_age", "at"),
)
