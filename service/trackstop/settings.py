"""The server's settings. Each has a TRACKSTOP_* variable, which a flag overrides."""

import ipaddress
import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

PREFIX = "TRACKSTOP_"
DEFAULT_PORT = 8000
# A peer in one of these is most often a proxy, whose visitors must not share one rate limit.
PRIVATE_NETWORKS = (
    *("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),
    *("::1", "fc00::/7"),
)
# Under one of these, nobody could tell whether a proxy had stripped the prefix from a path.
_OWN_PATHS = re.compile(
    r"/(v1|docs|healthz|readyz|metrics|openapi\.json)|/(v1/experiments|api/features|ofrep|recipes|static)(/.*)?"
)


class SettingsError(Exception):
    pass


def _split(value: Any) -> Any:
    return (
        [item.strip() for item in value.split(",") if item.strip()]
        if isinstance(value, str)
        else value
    )


Listed = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


def _root_path(text: str) -> str:
    path = f"/{text.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise ValueError("give only a path, such as /trackstop, of letters, digits and - . _ ~")
    if _OWN_PATHS.fullmatch(path):
        raise ValueError(f"{path} is one of the server's own paths: choose another prefix")
    return path


def _bare_hosts(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        try:
            ipaddress.ip_network(entry.strip("[]"), strict=False)
        except ValueError:
            if not re.fullmatch(r"[\w.-]+", entry, re.ASCII):
                raise ValueError(
                    f"{entry!r} must be a host's name, an address or a network such as 10.0.0.0/8, "
                    "with no scheme or port"
                ) from None
    return entries


def _networks(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        ipaddress.ip_network(entry)
    return entries


def _own_port(value: Any) -> Any:
    """Kubernetes sets TRACKSTOP_PORT to a Service's address if the Service is named trackstop.

    That is where callers connect, and says nothing of where this process should listen.
    """
    is_link = isinstance(value, str) and value.startswith(("tcp://", "udp://", "sctp://"))
    return DEFAULT_PORT if is_link else value


def _default_database() -> str:
    return os.environ.get(f"{PREFIX}DATABASE_URL") or "trackstop.db"


class Settings(BaseSettings):
    # An empty variable counts as unset, as container tools pass it for a missing one.
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535), BeforeValidator(_own_port)] = DEFAULT_PORT
    database: str = Field(default_factory=_default_database, repr=False)
    workers: int = Field(1, ge=1)
    api_keys: Listed = Field((), repr=False)
    admin_key_file: str = ""
    no_auth: bool = False
    accept_sqlite_risk: bool = False
    allowed_hosts: Listed = ()
    cors_origins: Listed = ()
    site_rate: float = Field(100, ge=0, allow_inf_nan=False)
    trusted_proxies: Annotated[Listed, AfterValidator(_networks)] = PRIVATE_NETWORKS
    webhook_hosts: Annotated[Listed, AfterValidator(_bare_hosts)] = ()
    root_path: Annotated[str, AfterValidator(_root_path)] = ""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: level.lower())
    ] = "info"
    event_days: float = Field(35, gt=0, le=3660, allow_inf_nan=False)
    queue_size: int = Field(100_000, ge=1)

    @classmethod
    def read(cls, **flags: Any) -> Self:
        """A flag that is None was not given."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingsError(f"{PREFIX}{str(first['loc'][0]).upper()}: {first['msg']}") from None

    def as_environment(self) -> dict[str, str]:
        """How worker processes receive the settings."""
        return {
            PREFIX + name.upper(): ",".join(value) if isinstance(value, tuple) else str(value)
            for name, value in vars(self).items()
        }

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
