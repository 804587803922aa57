"""The same raw rows give the same totals through each engine and through a plain recount."""

import csv

import psycopg
import pytest
import sqlglot
from psycopg import sql
from sqlalchemy import make_url

from tests.support import warehouse
from tests.support.databases import scratch_postgresql
from tests.support.records import assert_verified
from tests.support.servers import Threaded, ok
from tests.support.warehouse import (
    DAY,
    EVENTS,
    EXPOSURES,
    SHOP,
    START,
    in_berlin,
    save,
    stored,
    sync,
)
from trackstop.cli.sync.sources import MissingDriverError, Source

NOW = START + 4 * DAY
AS_OF = "--as-of", NOW.isoformat()
ROWS = warehouse.shop()
TYPES = {"string": "text", "bool": "boolean", "double": "float8"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("server") / "t.db")) as running:
        yield running


@pytest.fixture(scope="module")
def expected():
    found = warehouse.recount(*ROWS, NOW)
    blue = {
        name: found[arm, part, name] for arm, part, name in found if (arm, part) == ("blue", None)
    }
    assert 0 < blue["2.count"] < blue["units"] < 600
    assert 0 < blue["3.count"] < blue["units"]
    assert blue["pair.products"] and blue["2.sum"]  # noqa: PT018
    assert len({segment for _, segment, _ in found}) == 1 + 2 + 51
    return found


@pytest.mark.slow
def test_duckdb_on_parquet(server, expected, tmp_path):
    experiment = server.api.create(**SHOP)
    exposures = save(tmp_path / "exposures.parquet", ROWS[0], EXPOSURES)
    events = save(tmp_path / "events.parquet", ROWS[1], EVENTS)
    assert sync(server, experiment, f"{exposures};\n", f"{events} -- all of them", *AS_OF) == 0
    assert stored(server, experiment) == expected
    assert_verified(server.database)
    segments = {
        each["value"]: each for each in ok(experiment.get("results", by="member"))["segments"]
    }
    assert segments["true"]["arms"][0]["observations"] == expected["blue", "member=true", "units"]
    ratio = expected["blue", None, "0.sum"] / expected["blue", None, "1.sum"]
    assert experiment.column("metrics")[0]["basket"]["mean"] == pytest.approx(float(ratio))
    assert experiment.get("report").is_success


@pytest.mark.slow
def test_duckdb_on_csv_with_local_times(server, expected, tmp_path):
    experiment, queries = server.api.create(**SHOP), []
    for name, rows in (("exposures", in_berlin(ROWS[0])), ("events", ROWS[1])):
        with (path := tmp_path / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        (tmp_path / f"{name}.sql").write_text(f"FROM read_csv('{path}', escape = '\"')")
        queries.append(f"@{tmp_path / name}.sql")
    assert sync(server, experiment, *queries, *AS_OF, "--timezone", "Europe/Berlin") == 0
    assert stored(server, experiment) == expected


@pytest.fixture(scope="module")
def loaded(postgres_url):
    """The URL of a role that may only read the two tables, in a session that is not in UTC."""
    with scratch_postgresql(postgres_url) as url, psycopg.connect(url, autocommit=True) as owner:
        tables = (
            ("exposures", EXPOSURES, in_berlin(ROWS[0]), "timestamp"),
            ("events", EVENTS, ROWS[1], "timestamptz"),
        )
        for name, types, rows, time in tables:
            columns = sql.SQL(", ").join(
                sql.SQL(f"{{}} {TYPES.get(str(kind), time)}").format(sql.Identifier(column))
                for column, kind in types.items()
            )
            owner.execute(sql.SQL(f"CREATE TABLE {name} ({{}})").format(columns))
            with owner.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row([*row.values()])
        (role,) = owner.execute("SELECT current_schema()").fetchone()
        owner.execute("CREATE SEQUENCE counter")
        owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'p@ss/word'")
        owner.execute(f"ALTER ROLE {role} SET timezone = 'Asia/Kolkata'")
        owner.execute(f"GRANT USAGE ON SCHEMA {role} TO {role}")
        owner.execute(f"GRANT SELECT ON exposures, events TO {role}")
        reader = make_url(url).set(username=role, password="p@ss/word")
        yield reader.render_as_string(hide_password=False), url
        owner.execute(f"DROP OWNED BY {role}")
        owner.execute(f"DROP ROLE {role}")


def test_postgresql_as_a_role_that_only_reads(server, expected, loaded, capsys):
    experiment = server.api.create(**SHOP)
    queries = "SELECT * FROM exposures WHERE unit LIKE 'u%'", "SELECT * FROM events"
    flags = *AS_OF, "--timezone", "Europe/Berlin"
    assert sync(server, experiment, *queries, *flags, source=loaded[0]) == 0
    assert stored(server, experiment) == expected
    assert sync(server, experiment, *queries, *flags, source=loaded[0]) == 0
    printed = "".join(capsys.readouterr())
    assert "nothing has changed" in printed
    for text in (printed, experiment.get("export").text):
        assert "ss/word" not in text
        assert "ss%2Fword" not in text


def test_postgresql_is_not_written_to_even_by_its_owner(server, loaded, capsys):
    exposures = "SELECT * FROM exposures WHERE nextval('counter') > 0"
    arguments = server.api.create(**SHOP), exposures, "SELECT * FROM events", "--timezone", "UTC"
    assert sync(server, *arguments, source=loaded[1]) == 1
    assert "read-only transaction" in capsys.readouterr().err


@pytest.mark.parametrize(
    "scheme",
    [
        "snowflake",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("bigquery", "databricks", "trino")
        ),
    ],
)
def test_the_query_of_a_source_with_no_driver_can_be_printed(server, scheme, capsys, monkeypatch):
    def lack_the_driver(_):
        raise MissingDriverError("no driver")

    monkeypatch.setattr(Source, "_connect", lack_the_driver)
    arguments = server.api.create(**SHOP), "SELECT * FROM a", "SELECT * FROM b", "--print-sql"
    assert sync(server, *arguments, source=f"{scheme}://") == 0
    printed = capsys.readouterr()
    assert "assumes the usual types" in printed.err
    tree = sqlglot.parse_one(printed.out, read=scheme)
    assert warehouse.ARMS[1].partition("{")[0] in {
        each.this for each in tree.find_all(sqlglot.exp.Literal)
    }
    assert "TRACKSTOP_MICROSECONDS" not in printed.out
