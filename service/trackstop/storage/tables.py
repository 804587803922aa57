"""The schema, apart from the event stream's tables in `traffic/`.

Assignments, observations, events, summaries and corrections are the records. Each takes the next
`sequence` number of its experiment, and they are only ever added, except that the stream may
restate an exposure until it counts. The other tables are kept beside them in the same transaction,
so that no request reads history. Every key starts with the experiment, times are microseconds since
1970 in UTC, and exact sums are decimal text.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    false,
)

from trackstop.storage.columns import index_where_given, key, owner, required
from trackstop.storage.columns import metadata as metadata

experiments = Table(
    "experiments",
    metadata,
    # Never reused, so an id that is deleted and created again shares nothing with its past.
    key("key", BigInteger().with_variant(Integer, "sqlite")),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("description", Text),
    required("search", Text),
    required("created_at", BigInteger),
    required("design", Text),
    sqlite_autoincrement=True,
)

# The one row that every write locks and rewrites, kept small for that reason.
states = Table(
    "states",
    metadata,
    owner(),
    required("revision", BigInteger),
    required("state", Text),
    Column("due_at", BigInteger),
    required("progress", Text),
    required("decision", Text),
    # Whether there are outcomes that the stored decision has not looked at.
    Column("stale", Boolean, nullable=False, server_default=false()),
    # Null while the totals have yet to be rebuilt from the records, within a migration.
    Column("saved_at", BigInteger),
    index_where_given("states_due", "due_at", unique=False),
)

memories = Table("memories", metadata, owner(), key("name", Text), required("value", Text))

# The arms of a space, which are added as they are used. A name holds the point's values. Arm 0 is
# the design's fallback, and has no row.
points = Table("points", metadata, owner(), key("arm", Integer), required("name", Text))

rounds = Table(
    "rounds",
    metadata,
    owner(),
    key("number", Integer),
    required("sequence", BigInteger),
    required("at", BigInteger),
    required("enrolled", BigInteger),
    required("weights", Text),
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
    owner(),
    key("start", BigInteger),
    required("source", Integer),
    required("before", BigInteger),
    Column("round", Integer),
    Column("key", Text),
    required("final", Boolean),
    Column("split", Text),
    required("saved", BigInteger),
)

# The table of totals: exact moments by period, arm and segment. `saved` numbers the save that last
# wrote the row, so that a process with an older copy reads only what has changed.
cells = Table(
    "cells",
    metadata,
    owner(),
    key("period", BigInteger),
    key("arm", Integer),
    key("segment", Text),
    required("saved", BigInteger),
    required("content", Text),
)

# What happened to an enrolled unit without counting: refused posts, and being served another arm.
asides = Table("asides", metadata, owner(), key("subject", BigInteger), required("content", Text))

assignments = Table(
    "assignments",
    metadata,
    key("experiment", BigInteger),
    key("sequence", BigInteger),
    required("at", BigInteger),
    required("token", Text),
    required("arm", Integer),
    required("round", Integer),
    Column("unit", Text),
    Column("covariate", Double),
    Column("segments", Text),
    Index("assignments_time", "experiment", "at", "sequence"),
    index_where_given("assignments_unit", "experiment", "unit", unique=True),
)

# `subject` is the assignment's sequence number or, with no assignment, the observation's own.
# As the key, it lets the database itself refuse a second reward.
observations = Table(
    "observations",
    metadata,
    key("experiment", BigInteger),
    key("subject", BigInteger),
    required("sequence", BigInteger),
    required("at", BigInteger),
    required("arm", Integer),
    required("reward", Double),
    Column("round", Integer),
    Column("id", Text),
    Column("occurred_at", BigInteger),
    Column("metrics", Text),
    index_where_given("observations_id", "experiment", "id", unique=True),
)

# Whatever else is posted about a subject: further amounts, and metrics that come with no reward.
events = Table(
    "events",
    metadata,
    key("experiment", BigInteger),
    key("subject", BigInteger),
    key("sequence", BigInteger),
    required("at", BigInteger),
    required("arm", Integer),
    Column("reward", Double),
    Column("round", Integer),
    Column("id", Text),
    Column("occurred_at", BigInteger),
    Column("metrics", Text),
    index_where_given("events_id", "experiment", "id", unique=True),
)

# These have no foreign key, because PostgreSQL checks one row by row, which doubles the cost of
# an insert. Every write locks the experiment's state, which a deletion removes first, so no row
# outlives its owner.
PER_VISITOR = (assignments, observations, events)

# Totals that were put under a key or imported from a file. The last of each key counts.
summaries = Table(
    "summaries",
    metadata,
    owner(),
    key("kind", Text),
    key("key", Text),
    key("sequence", BigInteger),
    required("at", BigInteger),
    required("author", Text),
    Column("round", Integer),
    required("totals", Text),
    required("patients", Integer),
    Column("detail", Text),
)

# The whole state of a subject after the correction, and before it. The last one counts.
corrections = Table(
    "corrections",
    metadata,
    owner(),
    key("subject", BigInteger),
    key("sequence", BigInteger),
    required("at", BigInteger),
    required("author", Text),
    required("reason", Text),
    Column("arm", Integer),
    Column("reward", Double),
    required("void", Boolean),
    Column("previous_arm", Integer),
    Column("previous_reward", Double),
    Column("metrics", Text),
    Column("previous_metrics", Text),
)

# What a dose trial records beside its outcomes: about a `cohort`, about a `subject`, or neither.
trial_events = Table(
    "trial_events",
    metadata,
    owner(),
    key("sequence", BigInteger),
    required("at", BigInteger),
    required("author", Text),
    required("event", Text),
    Column("cohort", Integer),
    Column("subject", BigInteger),
    Column("value", BigInteger),
    Column("note", Text),
    Column("detail", Text),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    owner(),
    key("sequence", BigInteger),
    required("at", BigInteger),
    required("event", Text),
    required("detail", Text),
)

# Answers kept for idempotency keys. `key` is a hash of the experiment's id, the route and the key.
replies = Table(
    "replies",
    metadata,
    owner(in_key=False),
    key("key", Text),
    required("fingerprint", Text),
    required("created", Boolean),
    required("body", Text),
    required("expires_at", BigInteger),
    Index("replies_expiry", "expires_at"),
    Index("replies_experiment", "experiment"),
)

# Each experiment's part of the flags document, if its reward is an event. `version` is a digest of
# the content. Its index lets the sum of all versions be read without the contents.
features = Table(
    "features",
    metadata,
    owner(),
    required("version", BigInteger),
    required("content", Text),
    Index("features_version", "version"),
)

# The buckets of a layer, from `low` up to `high`, that an experiment holds until it stops.
layers = Table(
    "layers",
    metadata,
    owner(),
    required("layer", Text),
    required("low", Integer),
    required("high", Integer),
    Index("layers_layer", "layer"),
)

# What archiving removes, largest first.
ABOUT_UNITS = (*PER_VISITOR, asides, replies)

# An experiment whose rows are being removed a step at a time. If it still has a state, it has been
# archived and loses only those about its units. Otherwise it has been deleted.
deletions = Table("deletions", metadata, owner())

# In these two, an empty `prefix` covers every experiment.
api_keys = Table(
    "api_keys",
    metadata,
    key("name", Text),
    required("role", Text),
    required("prefix", Text),
    Column("digest", Text, nullable=False, unique=True),
    required("created_at", BigInteger),
    required("author", Text),
    # The widest prefix that covered this key's when it was made. It outlives that prefix's keys.
    Column("team", Text, nullable=False, server_default=""),
    # Only for the site role, whose key is no secret.
    Column("site_key", Text),
    Index("api_keys_team", "team"),
)

webhooks = Table(
    "webhooks",
    metadata,
    key("id", Text),
    required("url", Text),
    required("events", Text),
    required("prefix", Text),
    required("secret", Text),
    required("created_at", BigInteger),
    required("author", Text),
    required("disabled", Boolean),
    required("failures", Integer),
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
    key("webhook", Text),
    key("at", BigInteger),
    key("id", Text),
    required("event", Text),
    required("experiment_id", Text),
    required("body", Text),
    required("state", Text),
    required("attempts", Integer),
    Column("due_at", BigInteger),
    Column("status", Integer),
    Column("error", Text),
    index_where_given("deliveries_due", "webhook", "due_at", unique=False),
    Index("deliveries_age", "at"),
)
