"""A trial's event can have a detail, such as an amendment's new dose or an expansion's plan."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("trial_events", sa.Column("detail", sa.Text))
