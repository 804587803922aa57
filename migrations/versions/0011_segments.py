"""An assignment records the segments that its unit was in."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("assignments", sa.Column("segments", sa.Text))
