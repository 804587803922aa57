"""A private PgBouncer in transaction mode, on a free loopback port."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from tests.support.databases import unavailable
from tests.support.postgres import free_port
from tests.support.servers import wait_for


@contextmanager
def pgbouncer(server_url, pool_size):
    """The URL through it. Its connections to the server take turns."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    program or unavailable("pgbouncer is not installed")
    url, port = make_url(server_url), free_port()
    settings = f"""[databases]
* = host={url.host} port={url.port} user={url.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {pool_size}
server_round_robin = 1
"""
    pooled = url.set(port=port).render_as_string(hide_password=False)

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "pgbouncer.ini")).write_text(settings)
        Path(folder).chmod(0o755)
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "-q", file], user=user) as process:
            try:
                wait_for(answers)
                yield pooled
            finally:
                process.kill()
