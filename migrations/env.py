"""Runs the migrations on the caller's connection, inside the caller's transaction.

`trackstop migrate` is the usual caller. `python -m tests.alembic` runs Alembic's own commands,
such as `check`, and also passes the tables to compare with.
"""

from alembic import context

from trackstop.storage.version_table import VERSION_TABLE

attributes = context.config.attributes
context.configure(
    connection=attributes["connection"],
    target_metadata=attributes.get("metadata"),
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
