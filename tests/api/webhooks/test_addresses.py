"""The check itself. Nothing here looks up a name or opens a connection."""

from ipaddress import ip_address

import pytest

from trackstop.api.webhooks.addresses import Destinations, is_public
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.settings import Settings, SettingsError

NOT_PUBLIC = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
    *("100.64.0.1", "192.0.0.192", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1"),
    *("fd00::1", "fec0::1", "ff0e::1", "::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1"),
    "2002:a00:1::",
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_refused_however_it_is_wrapped(address):
    with pytest.raises(InvalidError, match="private_address"):
        Destinations([]).permitted("hooks.example", [ip_address(address)])


@pytest.mark.parametrize("address", ["1.2.3.4", "2a00::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"])
def test_a_public_address_passes(address):
    assert is_public(ip_address(address))


def test_only_the_permitted_addresses_of_a_name_are_used():
    found = [ip_address(each) for each in ("10.0.0.1", "1.2.3.4", "192.168.0.1")]
    assert Destinations([]).permitted("a.example", found) == found[1:2]
    assert Destinations(["10.0.0.0/8"]).permitted("a.example", found) == found[:2]
    assert Destinations(["A.example"]).permitted("a.example.", found) == found
    assert Destinations(["a.example"]).permitted("b.a.example", found) == found[1:2]


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "a.LOCALHOST.", "[::1]", "2130706433", "0x7f.1", "10.0.0.1"]
)
def test_a_host_that_is_plainly_private_is_refused_when_it_is_given(host):
    with pytest.raises(InvalidError, match="private_address"):
        Destinations([]).check_url(f"http://{host}:8080/hook")


@pytest.mark.parametrize(
    "url",
    [
        *("hooks.example", "ftp://a.example", "file:///x", "http://", "http://a..example"),
        *("http://a.example:0", "http://a.example:99999", "http://u:p@a.example", "http://[x"),
    ],
)
def test_a_url_that_could_never_be_posted_to_is_refused(url):
    with pytest.raises(InvalidError, match="invalid_url"):
        Destinations([]).check_url(url)


@pytest.mark.parametrize("entry", ["localhost:9000", "http://hooks", "*"])
def test_an_allowed_host_that_would_match_nothing_stops_the_start(entry):
    with pytest.raises(SettingsError, match="no scheme or port"):
        Settings.read(webhook_hosts=entry)
