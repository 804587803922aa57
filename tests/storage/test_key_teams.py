from contextlib import closing

from trackstop.storage.database import Database
from trackstop.storage.schema import migrate, upgrade
from trackstop.storage.teams import keys


def test_keys_from_an_earlier_release_join_the_widest_prefix_that_covers_them(database):
    teams = {"": "", "shop-eu-": "shop-", "shop-": "shop-", "shop-eu-de-": "shop-", "ads": "ads"}
    with closing(Database(database)) as stored:
        with stored.migration() as transaction:
            upgrade(transaction.connection, "0005")
            for prefix in teams:
                values = f"'k{prefix}', 'admin', '{prefix}', 'digest {prefix}', 0, 'ops'"
                transaction.connection.exec_driver_sql(f"INSERT INTO api_keys VALUES ({values})")
        migrate(stored)
        with stored.snapshot() as queries:
            assert {row.prefix: row.team for row in keys.listed(queries, 0, 9)} == teams
            found = [keys.team_of(queries, name) for name in ("shop-eu-1", "shop", "ads", "")]
    assert found == ["shop-", None, "ads", None]
