"""`trackstop serve`."""

import argparse

from trackstop.cli.terminal import Commands, add_database_option, database_errors
from trackstop.settings import Settings


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "serve",
        help="migrate the database, then serve",
        epilog="Each flag has a variable, such as TRACKSTOP_PORT. The first keys come from "
        "TRACKSTOP_API_KEYS, as name:role:secret entries separated by commas.",
    )
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="the port to listen on (default: 8000)")
    add_database_option(parser)
    parser.add_argument("--workers", type=int, help="server processes on one port (default: 1)")
    parser.add_argument(
        "--admin-key-file",
        metavar="PATH",
        help="when no keys are set, take an admin key from this file, which is made if need be",
    )
    parser.add_argument(
        "--accept-sqlite-risk",
        action="store_true",
        default=None,
        help="let several processes write to a file although this SQLite can then corrupt it",
    )
    parser.add_argument(
        "--no-auth", action="store_true", default=None, help="listen beyond loopback with no keys"
    )
    parser.add_argument(
        "--allowed-hosts", metavar="NAMES", help="host names to answer to when there are no keys"
    )
    parser.add_argument(
        "--cors-origins",
        metavar="ORIGINS",
        help="web origins that may call the API (default: none)",
    )
    parser.add_argument(
        "--site-rate",
        type=float,
        metavar="N",
        help="requests or messages a second that one address may send with a site key "
        "(default: 100; 0 for no limit)",
    )
    parser.add_argument(
        "--trusted-proxies",
        metavar="NETWORKS",
        help="addresses and networks whose X-Forwarded-For names the caller "
        "(default: loopback and the private networks)",
    )
    parser.add_argument(
        "--webhook-hosts",
        metavar="HOSTS",
        help="private or loopback hosts and networks that may receive webhooks (default: none)",
    )
    parser.add_argument(
        "--root-path", metavar="PREFIX", help="the path under which a proxy serves the API"
    )
    parser.add_argument("--log-level", help="one of debug, info, warning or error (default: info)")
    parser.add_argument("--event-days", type=float, help="days to keep raw events (default: 35)")
    parser.add_argument(
        "--queue-size", type=int, help="records that may wait for the writer (default: 100000)"
    )
    parser.set_defaults(run=_serve)


def _serve(options: argparse.Namespace) -> None:
    from trackstop.server import serve

    flags = {name: value for name, value in vars(options).items() if name != "run"}
    with database_errors():
        serve(Settings.read(**flags))
