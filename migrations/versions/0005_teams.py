"""Stored keys, webhooks with their deliveries, and deletions that are under way."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

BIG, INT, TEXT = sa.BigInteger, sa.Integer, sa.Text


def _required(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "api_keys",
        *_required(name=TEXT, role=TEXT, prefix=TEXT, digest=TEXT, created_at=BIG, author=TEXT),
        sa.PrimaryKeyConstraint("name", name="api_keys_pkey"),
        sa.UniqueConstraint("digest", name="api_keys_digest_key"),
    )
    op.create_table(
        "webhooks",
        *_required(id=TEXT, url=TEXT, events=TEXT, prefix=TEXT, secret=TEXT),
        *_required(created_at=BIG, author=TEXT, disabled=sa.Boolean),
        sa.PrimaryKeyConstraint("id", name="webhooks_pkey"),
    )
    op.create_table(
        "deliveries",
        *_required(webhook=TEXT, at=BIG, id=TEXT, event=TEXT, experiment_id=TEXT, body=TEXT),
        *_required(state=TEXT, attempts=INT),
        sa.Column("due_at", BIG),
        sa.Column("status", INT),
        sa.Column("error", TEXT),
        sa.PrimaryKeyConstraint("webhook", "at", "id", name="deliveries_pkey"),
    )
    due = sa.text("due_at IS NOT NULL")
    op.create_index(
        "deliveries_due",
        "deliveries",
        ["webhook", "due_at"],
        sqlite_where=due,
        postgresql_where=due,
    )
    op.create_index("deliveries_age", "deliveries", ["at"])
    op.create_table(
        "deletions",
        sa.Column("experiment", BIG, nullable=False, autoincrement=False),
        sa.PrimaryKeyConstraint("experiment", name="deletions_pkey"),
        sa.ForeignKeyConstraint(
            ["experiment"],
            ["experiments.key"],
            name="deletions_experiment_fkey",
            ondelete="CASCADE",
        ),
    )
