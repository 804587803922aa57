"""A trial's further records, and a new look at every stored trial."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

BIG, TEXT = sa.BigInteger, sa.Text
experiments = sa.table("experiments", sa.column("key"), sa.column("design"))
states = sa.table("states", *(sa.column(name) for name in ("experiment", "due_at", "progress")))


def upgrade() -> None:
    owner = sa.ForeignKey(
        "experiments.key", ondelete="CASCADE", name="trial_events_experiment_fkey"
    )
    op.create_table(
        "trial_events",
        sa.Column("experiment", BIG, owner, primary_key=True, autoincrement=False),
        sa.Column("sequence", BIG, primary_key=True),
        sa.Column("at", BIG, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("event", TEXT, nullable=False),
        sa.Column("cohort", sa.Integer),
        sa.Column("subject", BIG),
        sa.Column("value", BIG),
        sa.Column("note", TEXT),
    )
    # A stored decision may name a dose that the rules would leave. Being due, each trial is
    # decided again when the server starts.
    connection = op.get_bind()
    trials = sa.select(experiments.c.key, experiments.c.design, states.c.progress).where(
        experiments.c.key == states.c.experiment, experiments.c.design.contains("boin")
    )
    for key, design, progress in connection.execute(trials).all():
        if json.loads(design)["stopping"]["rule"] == "boin":
            due = json.dumps(json.loads(progress) | {"due_at": 0}, separators=(",", ":"))
            mine = states.update().where(states.c.experiment == key)
            connection.execute(mine.values(due_at=0, progress=due))
