"""Migrating with few rights, beside another application, and from the old releases."""

import secrets
import shutil
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic import command
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, make_url

from tests.support.records import assert_verified, execute
from trackstop.storage.backup import backup, restore
from trackstop.storage.database import Database, StorageError
from trackstop.storage.schema import (
    MIGRATIONS,
    alembic_config,
    latest_version,
    migrate,
    require_current,
)

RELEASED = Path(__file__).parents[1] / "promises" / "released"
RELEASES = {"1.0.0": "0001", "1.1.0": "0005"}
OLD_ENVIRONMENT = """
from alembic import context
context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
"""


@pytest.fixture
def old_migrate(tmp_path):
    """Alembic as the releases ran it at start-up: their migrations, and its default table."""
    (versions := tmp_path / "old" / "versions").mkdir(parents=True)
    (versions.parent / "env.py").write_text(OLD_ENVIRONMENT)
    for script in (MIGRATIONS / "versions").glob("000[1-5]_*.py"):
        shutil.copy(script, versions)

    def run(url, version="0005"):
        config = alembic_config()
        config.set_main_option("script_location", str(versions.parent))
        with closing(Database(url)) as database, database.migration() as transaction:
            config.attributes["connection"] = transaction.connection
            command.upgrade(config, version)

    return run


def migrated(url):
    with closing(Database(url)) as database:
        versions = migrate(database)
        require_current(database)
    return versions


def default_version(url):
    """What Alembic finds for an application that uses its default table."""
    with closing(Database(str(url))) as database, database.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


def add_neighbour(url, version):
    execute(
        url,
        "CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)",
        f"INSERT INTO alembic_version VALUES ('{version}')",
    )


@pytest.mark.parametrize("theirs", ["ae1027a6acf", "0003"])
def test_another_applications_version_is_neither_read_nor_changed(database, theirs):
    add_neighbour(database, theirs)
    assert migrated(database) == (None, latest_version())
    assert default_version(database) == theirs


def test_another_application_can_come_later(database):
    migrated(database)
    add_neighbour(database, "0001")
    assert migrated(database) == (latest_version(), latest_version())


@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_backup_is_restored_beside_another_application(database, release):
    add_neighbour(database, "0002")
    assert restore(RELEASED / release / "database.sqlite", database)
    assert default_version(database) == "0002"
    assert_verified(database)


@pytest.mark.parametrize("version", RELEASES.values())
def test_an_old_database_is_upgraded_and_its_release_then_refuses_it(
    database, old_migrate, version
):
    old_migrate(database, version)
    assert migrated(database) == (version, latest_version())
    with pytest.raises(Exception, match="after-0005"):
        old_migrate(database)


def test_an_old_release_also_refuses_a_database_that_it_never_had(database, old_migrate):
    migrated(database)
    with pytest.raises(StorageError, match="already exists"):
        old_migrate(database)
    with closing(Database(database)) as unharmed, unharmed.connect() as connection:
        assert not inspect(connection).has_table("alembic_version")


@pytest.mark.parametrize(("release", "version"), RELEASES.items())
def test_a_backup_from_before_the_upgrade_still_suits_its_release(release, version, tmp_path):
    live = shutil.copy(RELEASED / release / "database.sqlite", tmp_path / "live.db")
    backup(str(live), saved := tmp_path / "saved.db")
    assert default_version(saved) == version
    for file in (live, saved):
        assert migrated(str(file)) == (version, latest_version())
        assert_verified(file)


def test_a_role_needs_no_right_to_make_temporary_tables(postgres_url):
    name = f"modest_{secrets.token_hex(6)}"
    own = make_url(postgres_url).set(database=name).render_as_string(hide_password=False)
    modest = make_url(own).update_query_dict({"options": f"-crole={name} -csearch_path={name}"})
    url = modest.render_as_string(hide_password=False)
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {name}")
        admin.execute(f"CREATE DATABASE {name}")
        try:
            admin.execute(f"REVOKE TEMPORARY ON DATABASE {name} FROM PUBLIC")
            execute(own, f"CREATE SCHEMA {name} AUTHORIZATION {name}")
            with pytest.raises(StorageError, match="permission denied"):
                execute(url, "CREATE TEMPORARY TABLE probe (x int)")
            assert restore(RELEASED / "1.0.0" / "database.sqlite", url)
            assert_verified(url)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
            admin.execute(f"DROP ROLE {name}")
