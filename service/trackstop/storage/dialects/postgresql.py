"""PostgreSQL's settings, locks and statements."""

from functools import cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import URL, Connection, Table

from trackstop.storage.dialects import ANSWERS, LOCK_WAIT_SECONDS, Dialect, Insert, names, replacing
from trackstop.storage.version_table import VERSION_TABLE

# A write passes over experiments that are locked. For any other lock it waits this long, and then
# lets other work go first.
WRITE_LOCK_WAIT_MS = 250
# A process that freezes in the middle of a write loses its locks after this long.
IDLE_WRITE_SECONDS = 10
# Serialises migrations across processes.
ADVISORY_LOCK = 0x747261636B73
# A plan that was prepared while a table was tiny is kept after it has grown. Every query here
# follows a key, so rule out the plans that read whole tables.
_PLANNING = dict.fromkeys(
    ("jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_bitmapscan"), "off"
)
_SESSION = {
    "plan_cache_mode": "force_generic_plan",
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    # By default, a replica whose machine has vanished would keep its connections for two hours.
    "tcp_keepalives_idle": "5",
    "tcp_keepalives_interval": "2",
    "tcp_keepalives_count": "2",
    "tcp_user_timeout": "9000",
}
# A restore reads its tables from a SQLite file, where a key of 64 bits is declared INTEGER.
_CASTS = {"DOUBLE": "float8", "INTEGER": "bigint"}


class Postgresql(Dialect):
    begin_migration = "BEGIN ISOLATION LEVEL READ COMMITTED"
    begin_write = (
        f"{begin_migration}; SET LOCAL lock_timeout = {WRITE_LOCK_WAIT_MS};"
        f" SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WRITE_SECONDS}s'"
    )
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    among = "= ANY (ARRAY(SELECT json_array_elements_text(%s::json)))"
    each, mark = "json_array_elements_text(%s::json)", "%s"

    def within(self, query: str) -> str:
        return f"= ANY (ARRAY({query}))"

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        # A vanished server is noticed in seconds. The URL may override any of these.
        defaults = {
            "connect_timeout": 2,
            "keepalives_idle": 5,
            "keepalives_interval": 2,
            "keepalives_count": 2,
            "tcp_user_timeout": 9000,
            "application_name": "trackstop",
        }
        hosts = url.query.get("host", "")
        if "," in hosts or not isinstance(hosts, str):
            defaults["target_session_attrs"] = "read-write"
        given = {name: value for name, value in defaults.items() if name not in url.query}
        return {**given, "client_encoding": "utf8", "prepare_threshold": None}

    def prepare(self, connection: Any) -> str:
        # A pooler makes up the process id that it announces. Behind one, the session belongs to
        # others between transactions, so nothing is set or prepared in it.
        [process] = connection.execute("SELECT pg_backend_pid()").fetchone()
        if process != connection.info.backend_pid:
            return f"; {_settings(_PLANNING, local=True)}"
        connection.execute(_settings(_PLANNING | _SESSION, local=False))
        connection.commit()
        connection.prepare_threshold = 2
        return ""

    def is_read_only(self, connection: Connection) -> bool:
        return bool(connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on")

    def lock_schema(self, connection: Connection) -> None:
        wait = f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'"
        connection.exec_driver_sql(f"{wait}; SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")
        # A server's transaction starts by reading this table. So one that is under way ends before
        # the migration begins, and any later one sees the new version.
        if connection.exec_driver_sql(f"SELECT to_regclass('{VERSION_TABLE}')").scalar():
            connection.exec_driver_sql(f"LOCK TABLE {VERSION_TABLE} IN ACCESS EXCLUSIVE MODE")

    def try_lock(self, connection: Connection, name: str) -> bool:
        sql = f"SELECT pg_try_advisory_xact_lock(hashtextextended(%s, {ADVISORY_LOCK}))"
        return bool(connection.exec_driver_sql(sql, (name,)).scalar())

    def delete_some(self, connection: Connection, table: Table, experiment: int, most: int) -> int:
        some = f"SELECT ctid FROM {table.name} WHERE experiment = %s LIMIT %s"
        sql = f"DELETE FROM {table.name} WHERE ctid = ANY (ARRAY({some}))"
        return connection.exec_driver_sql(sql, (experiment, most)).rowcount

    def with_states(self, *, lock: bool) -> str:
        # LATERAL fixes the order of the loops.
        return (
            "json_array_elements_text(%s::json) wanted CROSS JOIN"
            " LATERAL (SELECT id, key FROM experiments WHERE id = wanted.value LIMIT 1) found"
            f" {'LEFT ' * lock}JOIN LATERAL (SELECT revision, decision, stale FROM states"
            f" WHERE experiment = found.key LIMIT 1{' FOR NO KEY UPDATE SKIP LOCKED' * lock}) state"
            " ON true"
        )

    def lookup(self, table: Table, column: str) -> str:
        # With equality, statistics that predate an experiment can make the planner scan all of
        # its rows by the primary key. Only the right index gives this order.
        key = "((wanted.value->>0)::bigint, wanted.value->>1)"
        return (
            f"jsonb_array_elements(%s::jsonb) wanted JOIN LATERAL (SELECT * FROM {table.name}"
            f" WHERE {column} IS NOT NULL AND (experiment, {column}) >= {key}"
            f" ORDER BY experiment, {column} LIMIT 1) found"
            f" ON (found.experiment, found.{column}) = {key}"
        )

    def spans(self, table: Table, column: str) -> str:
        return (
            f"jsonb_array_elements(%s::jsonb) wanted CROSS JOIN LATERAL (SELECT * FROM {table.name}"
            f" WHERE experiment = (wanted.value->0)::bigint AND {column}"
            " BETWEEN (wanted.value->1)::bigint AND (wanted.value->2)::bigint OFFSET 0) found"
        )

    def with_observation(self) -> str:
        return (
            f"LEFT JOIN LATERAL (SELECT * FROM observations answer WHERE {ANSWERS} LIMIT 1)"
            " answer ON true"
        )

    def insert(self, connection: Connection, *inserts: Insert) -> None:
        steps = (
            f"step{number} AS ({_insert(table, replace)} {conflict})"
            for number, (table, _, replace, conflict) in enumerate(inserts)
        )
        rows = tuple(to_json(each.rows).decode() for each in inserts)
        connection.exec_driver_sql(f"WITH {', '.join(steps)} SELECT", rows)


def _settings(values: dict[str, str], *, local: bool) -> str:
    """Statements that make these settings, and turn `synchronous_commit` on if it is off."""
    return "".join(f"SET {'LOCAL ' * local}{name} = '{values[name]}'; " for name in values) + (
        f"SELECT set_config('synchronous_commit', 'on', {local})"
        " WHERE current_setting('synchronous_commit') = 'off'"
    )


@cache
def _insert(table: Table, replace: bool) -> str:
    kinds = (_CASTS.get(str(column.type), column.type) for column in table.c)
    values = ", ".join(f"(value->>{position})::{kind}" for position, kind in enumerate(kinds))
    source, tail = "jsonb_array_elements(%s::jsonb)", replacing(table) if replace else ""
    return f"INSERT INTO {table.name} ({names(table)}) SELECT {values} FROM {source}{tail}"
