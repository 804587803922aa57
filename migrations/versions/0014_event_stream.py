"""The event stream: messages, links, exclusions, who listens, and each experiment's inbox."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, autoincrement=False) for name in names]


def _owned(table: str) -> list[Any]:
    owner = sa.ForeignKeyConstraint(
        ["experiment"], ["experiments.key"], name=f"{table}_experiment_fkey", ondelete="CASCADE"
    )
    return [*_required(sa.BigInteger, "experiment"), owner]


def _partial_index(name: str, columns: list[str], condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, "messages", columns, sqlite_where=where, postgresql_where=where)


def upgrade() -> None:
    op.create_table(
        "messages",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        *_required(sa.Text, "scope", "id", "type", "name", "unit"),
        sa.Column("login", sa.Text),
        *_required(sa.BigInteger, "at", "received_at"),
        sa.Column("properties", sa.Text),
        sa.Column("fault", sa.Text),
        sa.Column("leeway", sa.Integer),
        sa.PrimaryKeyConstraint("number", name="messages_pkey"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "messages_unit", "messages", ["unit", "name", "id", "type", "scope"], unique=True
    )
    _partial_index("messages_login", ["login"], "login IS NOT NULL")
    _partial_index("messages_name", ["name", "number"], "type = 'track'")
    op.create_table(
        "links",
        *_required(sa.Text, "unit", "other", "scope"),
        *_required(sa.Boolean, "to_login"),
        *_required(sa.BigInteger, "at", "received_at"),
        sa.PrimaryKeyConstraint("unit", "other", "scope", name="links_pkey"),
    )
    op.create_table(
        "exclusions",
        *_required(sa.Text, "unit", "scope"),
        *_required(sa.BigInteger, "at"),
        *_required(sa.Text, "author", "reason"),
        sa.PrimaryKeyConstraint("unit", "scope", name="exclusions_pkey"),
    )
    op.create_table(
        "listeners",
        *_owned("listeners"),
        *_required(sa.Text, "event"),
        *_required(sa.BigInteger, "grace", "reach"),
        sa.PrimaryKeyConstraint("experiment", "event", name="listeners_pkey"),
    )
    op.create_index("listeners_grace", "listeners", ["grace"])
    op.create_table(
        "inbox",
        *_owned("inbox"),
        *_required(sa.BigInteger, "received_at"),
        *_required(sa.Text, "token"),
        *_required(sa.Integer, "size"),
        *_required(sa.Text, "kind", "content"),
        sa.PrimaryKeyConstraint("experiment", "received_at", "token", name="inbox_pkey"),
    )
