"""Programs written against a release's `trackstop.client` keep working."""

import json

import pytest

from tests.promises import changelog, signatures
from tests.promises.release import RELEASED
from trackstop import client
from trackstop.client import Assignment, Client, Decision, Experiment
from trackstop.client.answers import Notice


def breaks(release):
    frozen = json.loads((release / "client.json").read_text(encoding="utf-8"))
    found = signatures.breaks(frozen, signatures.of_package(client))
    return changelog.unlisted(release.name, found)


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_no_name_or_signature_has_broken(release):
    assert breaks(release) == []


def renamed(self, visitor=None, *, idempotency_key=None) -> Assignment: ...
def moved(self, group=None, unit=None, *, idempotency_key=None) -> Assignment: ...
def by_keyword(self, *, unit=None, idempotency_key=None) -> Assignment: ...
def required(self, unit, *, idempotency_key=None) -> Assignment: ...
def demanding(self, unit=None, *, group, idempotency_key=None) -> Assignment: ...
def retyped(self, unit=None, *, idempotency_key=None) -> Decision: ...
def extended(self, unit=None, group=None, *, more=1, idempotency_key=None) -> Assignment: ...


@pytest.mark.parametrize(
    ("assign", "found"),
    [
        (renamed, ["no longer takes unit"]),
        (moved, ["takes unit in another way"]),
        (by_keyword, ["takes unit in another way"]),
        (required, ["has another default for unit"]),
        (demanding, ["now requires group"]),
        (retyped, ["returns another type"]),
        (extended, []),
    ],
)
def test_the_check_tells_a_broken_signature_from_a_longer_one(monkeypatch, assign, found):
    assign.__module__ = Experiment.__module__
    monkeypatch.setattr(Experiment, "assign", assign)
    assert breaks(RELEASED / "1.0.0") == [f"Experiment.assign {each}" for each in found]


def test_the_check_finds_what_has_gone(monkeypatch):
    monkeypatch.setattr(client, "__all__", [each for each in client.__all__ if each != "Status"])
    monkeypatch.delattr(Client, "__enter__")
    monkeypatch.delitem(Notice.__annotations__, "message")
    assert breaks(RELEASED / "1.0.0") == [
        "Status is no longer exported",
        "Client.__enter__ is gone",
        "Notice.message is gone or has another type",
    ]
