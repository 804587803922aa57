"""What the tables are declared with."""

from typing import Any

from sqlalchemy import BigInteger, Column, ForeignKey, Index, MetaData, text

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_name)s_key",
    }
)


def owner(*, in_key: bool = True) -> Column[Any]:
    target = ForeignKey("experiments.key", ondelete="CASCADE")
    return Column(
        "experiment", BigInteger, target, primary_key=in_key, nullable=False, autoincrement=False
    )


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def index_where_given(name: str, *columns: str, unique: bool) -> Index:
    given = text(f"{columns[-1]} IS NOT NULL")
    return Index(name, *columns, unique=unique, sqlite_where=given, postgresql_where=given)
