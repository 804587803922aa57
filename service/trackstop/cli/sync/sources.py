"""Connections to a warehouse. They only read, and no error that leaves here holds a password."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote, unquote

from sqlalchemy import URL, NullPool, create_engine, exc, make_url

from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.build import enclosed
from trackstop.transfer.warehouse.query.dialects import Dialect, dialect_of

LONGEST_MESSAGE = 600
_PASSWORD = re.compile(r"://[^:/]*:(.*)@", re.DOTALL)
_SECRET_OPTION = re.compile(
    r"[?&;][^=&;]*(?:pass|pwd|token|secret|key|cred|auth)[^=&;]*=([^&;]+)", re.I
)


class MissingDriverError(SyncError):
    pass


class Engine(ABC):
    @abstractmethod
    def types(self, sql: str) -> list[tuple[str, str]]:
        """Each column's name, and the name of its type."""

    @abstractmethod
    def rows(self, sql: str) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def close(self) -> None: ...


class Source:
    """It connects when it is first asked for something."""

    def __init__(self, location: str) -> None:
        self._location, self._scheme = location, location.partition("://")[0]
        self.dialect = dialect_of(self._scheme)
        self._engine: Engine | None = None

    def types(self, option: str, sql: str) -> list[tuple[str, str]]:
        """No row is read."""
        engine = self._connected()
        with self._reporting(f"the source refused {option}"):
            return engine.types(f"{enclosed(sql)} LIMIT 0")

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        engine = self._connected()
        with self._reporting("the query failed in the source"):
            return engine.rows(sql)

    def close(self) -> None:
        if self._engine is not None:
            with self._reporting("the source did not close"):
                self._engine.close()

    def _connected(self) -> Engine:
        if self._engine is None:
            with self._reporting("cannot connect to the source"):
                try:
                    self._engine = self._connect()
                except (ImportError, exc.NoSuchModuleError) as error:
                    package = {"duckdb": "duckdb", "sc": "pyspark-client"}.get(self._scheme)
                    cure = f"the package {package!r}" if package else "its SQLAlchemy driver"
                    message = f"{self._scheme} needs a driver ({error}): install {cure}"
                    raise MissingDriverError(message) from None
        return self._engine

    def _connect(self) -> Engine:
        if self._scheme == "sc":
            return _Spark(self._location)
        try:
            url = make_url(self._location)
        except (exc.ArgumentError, ValueError):
            raise SyncError("the source's URL cannot be parsed") from None
        found = _PASSWORD.search(re.split(r"\?\w+=", self._location)[0])
        if url.password and found and unquote(found[1]) != url.password:
            # Part of the password has been taken for the host, which errors would then print.
            raise SyncError("write @ in the source's password as %40")
        return _DuckDb(url) if self._scheme == "duckdb" else _Driver(url, self.dialect)

    @contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        """Each driver has errors of its own, and some quote the URL."""
        try:
            yield
        except SyncError:
            raise
        except Exception as error:
            text = str(getattr(error, "orig", None) or error)
            found = _PASSWORD.findall(self._location) + _SECRET_OPTION.findall(self._location)
            forms = {form for each in found for form in (each, unquote(each), quote(unquote(each)))}
            for secret in sorted(filter(None, forms), key=len, reverse=True):
                text = text.replace(secret, "***")
            text = " ".join(text.partition("JVM stacktrace")[0].split())[:LONGEST_MESSAGE]
            raise SyncError(f"{what}: {text or type(error).__name__}") from None


class _DuckDb(Engine):
    """Through its own module, which needs no further package. The URL's options are settings."""

    def __init__(self, url: URL) -> None:
        import duckdb

        file, settings = url.database or ":memory:", {k: str(v) for k, v in url.query.items()}
        self._connection = duckdb.connect(file, file != ":memory:", {**settings})
        self._connection.execute("SET TimeZone = 'UTC'")

    def types(self, sql: str) -> list[tuple[str, str]]:
        relation = self._connection.sql(sql)
        return list(zip(relation.columns, map(str, relation.types), strict=True))

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        return self._connection.execute(sql).fetchall()

    def close(self) -> None:
        self._connection.close()


class _Spark(Engine):
    """Through Spark Connect."""

    def __init__(self, location: str) -> None:
        # No data frame of pandas is made, so its version does not matter.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        self._session = SparkSession.builder.remote(location).create()
        # By default the client tries for ten minutes to reach a server that is not there.
        self._session.client.set_retry_policies([DefaultPolicy(max_retries=4)])
        self._session.conf.set("spark.sql.session.timeZone", "UTC")

    def types(self, sql: str) -> list[tuple[str, str]]:
        return list(self._session.sql(sql).dtypes)

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        return list(self._session.sql(sql).collect())

    def close(self) -> None:
        self._session.stop()


class _Driver(Engine):
    """Any driver that SQLAlchemy knows. Nothing is committed."""

    def __init__(self, url: URL, dialect: Dialect) -> None:
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        self._dialect = dialect
        self._connection = create_engine(url, poolclass=NullPool).raw_connection()
        if dialect.name == "postgres":
            with closing(self._connection.cursor()) as cursor:
                cursor.execute("SET TRANSACTION READ ONLY")
                cursor.execute("SET LOCAL TIME ZONE 'UTC'")
                # Compiling so many sums takes seconds, however few the rows.
                cursor.execute("SET LOCAL jit = off")
                # The planner expects far too few events, and might pair each with every unit.
                cursor.execute("SET LOCAL enable_nestloop = off")

    def types(self, sql: str) -> list[tuple[str, str]]:
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(sql)
            return [(each[0], self._type_name(each)) for each in cursor.description]

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        # With no parameters, a driver takes % and : as they are written.
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(sql)
            return cursor.fetchall()

    def close(self) -> None:
        self._connection.close()

    def _type_name(self, column: Any) -> str:
        """The type's code is its name, or a number that the driver or the dialect can name."""
        name = getattr(column, "type_display", None) or self._dialect.type_names.get(column[1])
        is_whole = name == "decimal" and column[5] == 0
        return "integer" if is_whole else str(name or column[1])
