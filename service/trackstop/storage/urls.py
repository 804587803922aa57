"""Reading the URL or the path that names a database."""

import re
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, exc, make_url

from trackstop.storage.errors import StorageError

# An @ after the one that ends the password, and before any value of the query.
_STRAY_AT = re.compile(r"://[^:]*:[^@]*@[^=]*@")
_SEVERAL_HOSTS = re.compile(r"(postgres[^:]*://(?:[^@]*@)?)([^/?@]*,[^/?@]*)([/?].*)?")
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?")


def parse_url(location: str) -> URL:
    """A postgres://, postgresql:// or sqlite:/// URL, or the path of a SQLite file."""
    if "://" not in location:
        url = URL.create("sqlite", database=location)
    else:
        try:
            url = _with_hosts(location)
        except (exc.ArgumentError, ValueError):
            raise StorageError("the database URL cannot be parsed") from None
    scheme = url.drivername.partition("+")[0]
    if scheme in ("postgres", "postgresql"):
        if url.password and _STRAY_AT.search(location):
            # Part of the password has been taken for the host, which errors would then print.
            raise StorageError("write @ in the URL's password as %40, or use PGPASSWORD")
        return url.set(drivername="postgresql+psycopg")
    if scheme != "sqlite":
        raise StorageError(f"the database must be SQLite or PostgreSQL, not {scheme}")
    if url.database in (None, "", ":memory:"):
        raise StorageError("a SQLite database needs a file, so that nothing is lost at a restart")
    return url.set(drivername="sqlite")


def opened_read_only(url: URL) -> URL:
    file = Path(url.database or "")
    if not file.is_file():
        raise StorageError(f"there is no file {file}")
    return url.set(database=file.resolve().as_uri(), query={"mode": "ro", "uri": "true"})


def _with_hosts(location: str) -> URL:
    """libpq lists several hosts where SQLAlchemy takes one, so they move to the query."""
    if (several := _SEVERAL_HOSTS.fullmatch(location)) is None:
        return make_url(location)
    hosts, ports = [], []
    for entry in several[2].split(","):
        if (found := _HOST.fullmatch(entry)) is None:
            raise ValueError("not a host and a port")
        hosts.append(unquote(found[1] or found[2]))
        ports.append(found[3] or "5432")
    url = make_url(several[1] + (several[3] or ""))
    return url.update_query_dict({"host": ",".join(hosts), "port": ",".join(ports)})
