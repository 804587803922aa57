"""Each stored key names its team: the widest prefix among the keys that covers its own."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

api_keys = sa.table("api_keys", sa.column("prefix"), sa.column("team"))


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("team", sa.Text, nullable=False, server_default=""))
    op.create_index("api_keys_team", "api_keys", ["team"])
    connection = op.get_bind()
    prefixes = set(connection.scalars(sa.select(api_keys.c.prefix))) - {""}
    for prefix in prefixes:
        beginnings = (prefix[:length] for length in range(1, len(prefix) + 1))
        team = next(each for each in beginnings if each in prefixes)
        connection.execute(api_keys.update().where(api_keys.c.prefix == prefix).values(team=team))
