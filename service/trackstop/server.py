"""Runs the service under uvicorn."""

import gc
import logging
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, closing

import uvicorn
from fastapi import FastAPI

from trackstop import logs
from trackstop.api.access.key_file import with_admin_key
from trackstop.api.access.keys import Keys
from trackstop.api.application import create_app
from trackstop.api.limits.connection import Connection
from trackstop.settings import Settings, SettingsError
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate
from trackstop.storage.sole_writer import sole_writer

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 20
# Longer than the idle time of common load balancers, so that they close a connection first.
KEEP_ALIVE_SECONDS = 75
# uvicorn kills a worker that is silent for this long. Its own 5 s is too little on a busy machine.
WORKER_SILENCE_SECONDS = 15


def serve(settings: Settings) -> None:
    """Check the settings, migrate, and serve until a signal says to stop."""
    logs.configure(settings.log_level)
    settings = with_admin_key(settings)
    if not (Keys(settings.api_keys) or settings.is_loopback or settings.no_auth):
        raise SettingsError(
            f"refusing to listen on {settings.host} with no API keys: set TRACKSTOP_API_KEYS, or "
            "pass --no-auth if something else guards the port"
        )
    # uvicorn raises the signal again once it has shut down, which would otherwise read as a
    # failure. And as a container's first process, one with no handler would ignore it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with sole_writer(settings.database, settings.workers, waived=settings.accept_sqlite_risk):
        _migrate_and_run(settings)


def _migrate_and_run(settings: Settings) -> None:
    with closing(Database(settings.database)) as database:
        before, after = migrate(database)
    if before != after:
        log.info("migrated the schema from version %s to %s", before, after)
    os.environ.update(settings.as_environment())
    with ExitStack() as stack:
        if settings.workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="trackstop-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
        uvicorn.run(
            f"{__name__}:worker",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http=Connection,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=list(settings.trusted_proxies),
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=WORKER_SILENCE_SECONDS,
        )


def worker() -> FastAPI:
    """The application of one worker process."""
    settings = Settings.read()
    logs.configure(settings.log_level)
    app = create_app(settings)
    tune_collector()
    return app


def tune_collector() -> None:
    # What start-up has built lives for good, and scanning it again would lengthen every pause.
    gc.freeze()
    # A batch makes tens of thousands of short-lived objects that hold no cycles.
    gc.set_threshold(50_000)
