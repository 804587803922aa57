"""Each webhook's health, and the secrets that it is being moved away from."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

BIG, TEXT = sa.BigInteger, sa.Text
OPTIONAL = {
    "failing_since": BIG,
    "succeeded_at": BIG,
    "paused_until": BIG,
    "disabled_reason": TEXT,
    "rotation": TEXT,
}


def upgrade() -> None:
    op.add_column("webhooks", sa.Column("failures", sa.Integer, nullable=False, server_default="0"))
    for name, kind in OPTIONAL.items():
        op.add_column("webhooks", sa.Column(name, kind))
    # Until now, only an answer of 410 could disable a webhook.
    op.execute("UPDATE webhooks SET disabled_reason = 'gone' WHERE disabled")
