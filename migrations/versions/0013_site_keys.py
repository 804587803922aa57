"""A site key is public, so it is kept whole and can be shown again."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("site_key", sa.Text))
