"""Keeps a server that has no keys safe from web pages open in the operator's browser."""

import ipaddress
from collections.abc import Mapping
from functools import lru_cache

from trackstop.api.problems import ProblemError
from trackstop.settings import Settings


class Origins:
    def __init__(self, settings: Settings) -> None:
        self._hosts = {host.lower() for host in settings.allowed_hosts}
        self._origins = set(settings.cors_origins)
        self._behind_something = settings.no_auth
        self._is_ours = lru_cache(maxsize=64)(self._names_this_server)

    def check(self, method: str, headers: Mapping[str, str]) -> None:
        host = headers.get("host", "localhost")
        if not self._is_ours(host):
            raise ProblemError(
                403,
                "unknown_host",
                "With no API keys, the Host header must be localhost or an IP address. List other "
                "names in TRACKSTOP_ALLOWED_HOSTS, or set TRACKSTOP_API_KEYS.",
            )
        if method in ("GET", "HEAD"):
            return
        origin = headers.get("origin")
        if origin is None:
            foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        else:
            trusted = not self._origins.isdisjoint((origin, "*"))
            foreign = not trusted and origin.partition("://")[2].lower() != host.lower()
        if foreign:
            detail = (
                "Writes from another site are refused. List its origin in TRACKSTOP_CORS_ORIGINS."
            )
            raise ProblemError(403, "cross_site_write", detail)

    def _names_this_server(self, host: str) -> bool:
        """DNS rebinding needs a name that a stranger controls, which these cannot be."""
        name = (host[1:].partition("]") if host.startswith("[") else host.partition(":"))[0].lower()
        if name == "localhost" or not self._hosts.isdisjoint((name, "*")):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            # A name with no dot is a neighbour on a container network.
            return self._behind_something and "." not in name
        return True
