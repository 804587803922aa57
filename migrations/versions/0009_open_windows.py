"""The table holds what open windows have so far, and how early closed ones had their reward.

Each experiment with a window is left with no `saved_at`, and is rebuilt from its records before
the transaction ends.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

experiments = sa.table("experiments", sa.column("key"), sa.column("design"))
states = sa.table("states", sa.column("experiment"), sa.column("progress"), sa.column("saved_at"))


def upgrade() -> None:
    connection = op.get_bind()
    built = sa.select(experiments.c.key, experiments.c.design, states.c.progress).where(
        states.c.experiment == experiments.c.key, states.c.saved_at.is_not(None)
    )
    windowed = [
        key
        for key, design, progress in connection.execute(built)
        if json.loads(design).get("window") or json.loads(progress)["answers"].get("window")
    ]
    for key in windowed:
        connection.execute(states.update().where(states.c.experiment == key).values(saved_at=None))
