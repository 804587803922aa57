"""Each experiment's feature in the flags document, and its range of a layer."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    _create("features", version=sa.BigInteger, content=sa.Text)
    op.create_index("features_version", "features", ["version"])
    _create("layers", layer=sa.Text, low=sa.Integer, high=sa.Integer)
    op.create_index("layers_layer", "layers", ["layer"])


def _create(table: str, **columns: type) -> None:
    op.create_table(
        table,
        sa.Column("experiment", sa.BigInteger, nullable=False, autoincrement=False),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
        sa.PrimaryKeyConstraint("experiment", name=f"{table}_pkey"),
        sa.ForeignKeyConstraint(
            ["experiment"], ["experiments.key"], name=f"{table}_experiment_fkey", ondelete="CASCADE"
        ),
    )
