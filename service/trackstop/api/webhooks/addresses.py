"""Where a webhook may be sent: to public addresses, and to the hosts that the operator lists."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

from trackstop.experiments.schemas.errors import InvalidError

Address = IPv4Address | IPv6Address
_HOST = re.compile(r"[\w.:-]+")
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# These are not public, although `is_global` says so in some or all versions of Python.
_SPECIAL = IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32")


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global
    special = any(address in network for network in _SPECIAL)
    return address.is_global and not (address.is_multicast or special)


class Destinations:
    def __init__(self, allowed: Iterable[str]) -> None:
        """Each entry is a host's name, an address, or a network such as 10.0.0.0/8."""
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._names.add(entry.lower().rstrip("."))

    def check_url(self, text: str) -> None:
        """Refuse at once what could never be delivered. No name is looked up yet."""
        try:
            url = httpx.URL(text)
            host = url.raw_host.decode()
            host.encode("idna")
        except (httpx.InvalidURL, ValueError):
            raise InvalidError("invalid_url", "this is not a URL", "/url") from None
        if (
            url.scheme not in ("http", "https")
            or not _HOST.fullmatch(host)
            or not 0 < port_of(url) < 2**16
        ):
            raise InvalidError("invalid_url", "give an http:// or https:// URL", "/url")
        if url.userinfo:
            detail = "leave out the user and password: each delivery is signed"
            raise InvalidError("invalid_url", detail, "/url")
        if f".{host}".rstrip(".").endswith(".localhost"):
            self.permitted(host, [IPv4Address("127.0.0.1"), IPv6Address("::1")])
        with suppress(OSError):
            self.permitted(host, resolve(host, socket.AI_NUMERICHOST))

    def permitted(self, host: str, addresses: list[Address]) -> list[Address]:
        """Those of the host's addresses that may be used. With none, it is refused."""
        named = host.lower().rstrip(".") in self._names
        usable = [each for each in addresses if named or self._is_listed(each) or is_public(each)]
        if not usable:
            detail = (
                f"{host} is a private, loopback or link-local host, and the server's "
                "TRACKSTOP_WEBHOOK_HOSTS does not list it"
            )
            raise InvalidError("private_address", detail, "/url")
        return usable

    def _is_listed(self, address: Address) -> bool:
        return any(address in network for network in self._networks)


def resolve(host: str, flags: int = 0) -> list[Address]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def port_of(url: httpx.URL) -> int:
    return (443 if url.scheme == "https" else 80) if url.port is None else url.port


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
