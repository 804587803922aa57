"""The points of a space."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    owner = sa.ForeignKey("experiments.key", ondelete="CASCADE", name="points_experiment_fkey")
    op.create_table(
        "points",
        sa.Column("experiment", sa.BigInteger, owner, primary_key=True, autoincrement=False),
        sa.Column("arm", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
    )
