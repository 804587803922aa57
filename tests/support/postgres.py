"""A private PostgreSQL server on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_binaries():
    """The folder that holds pg_ctl and initdb, or None."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = [
        *Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        *Path("/usr").glob("pgsql-*/bin/initdb"),
    ]
    return max(installed).parent if installed else None


class Postgres:
    """PostgreSQL refuses to run as root, so root runs it as nobody."""

    def __init__(self, binaries, standby_of=None):
        self.binaries, self.port = binaries, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="trackstop-pg-"))
        self.user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.url = f"postgresql://trackstop@127.0.0.1:{self.port}/postgres"
        if standby_of is not None:
            self._run("pg_basebackup", "-d", standby_of.url, "-R", "-c", "fast", "--no-sync")
            return
        self._run(
            "initdb", "-U", "trackstop", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", options)

    def stop(self):
        """Stop as a crash would: with no checkpoint, so the next start recovers from the log."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.binaries / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)
