"""The same rows, sent as Segment's messages and counted in a warehouse."""

import pytest

from tests.support import warehouse
from tests.support.records import assert_verified
from tests.support.servers import Timeless
from tests.support.stream import Stream
from tests.support.warehouse import (
    DAY,
    EVENTS,
    EXPOSURES,
    HOUR,
    SHOP,
    ledger_of,
    save,
    stored,
    sync,
)
from trackstop.experiments.schemas.clock import as_datetime

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    with Timeless(str(tmp_path / "t.db")) as running:
        yield running
        assert_verified(running.database)


def message(row, name, properties, number):
    head = {"type": "track", "event": name, "anonymousId": row["unit"], "messageId": number}
    return head | {"timestamp": row["at"].isoformat(), "properties": properties}


def send(stream, experiment, exposures, events):
    """The events go first, so that none comes after its window has closed."""
    messages = [
        message(
            row, row["name"], {n: row.get(n) for n in ('net "sum"', "channel")}, row["event_id"]
        )
        for row in events
    ]
    for number, row in enumerate(sorted(exposures, key=lambda row: row["at"])):
        draw = {"experiment_id": experiment.id, "variation_id": row["arm"], "round": 1}
        attributes = {name: row.get(name) for name in SHOP["segments"]}
        messages.append(message(row, "Experiment Viewed", draw | attributes, f"x{number}"))
    for start in range(0, len(messages), 500):
        stream.send(*messages[start : start + 500])
    stream.server.advance(0)


def queries(folder, exposures, events):
    return save(folder / "x.parquet", exposures, EXPOSURES), save(
        folder / "e.parquet", events, EVENTS
    )


def test_the_stream_the_warehouse_and_a_plain_recount_agree(server, tmp_path):
    stream, start = Stream(server), as_datetime(server.clock())
    fed, synced = stream.create(**SHOP), server.api.create(**SHOP)
    exposures, events = warehouse.shop(300, start)
    first = {row["unit"]: row["at"] for row in sorted(exposures, key=lambda row: row["at"])[::-1]}
    arms = {unit: stream.arm(fed, unit) for unit in first}
    exposures = [
        row | {"arm": arms[row["unit"]]} if row["at"] == first[row["unit"]] else row
        for row in exposures
        if row["at"] < start + 4 * DAY
    ]
    server.advance(4 * 86_400)
    send(stream, fed, exposures, events)
    assert sync(server, synced, *queries(tmp_path, exposures, events), "--as-of", "now") == 0

    expected = warehouse.recount(exposures, events, start + 4 * DAY)
    assert stored(server, fed) == expected
    assert stored(server, synced) == expected
    # So do the counts behind the questions and the checks.
    ledgers = ledger_of(server, fed), ledger_of(server, synced)
    for own, other in zip(*(each.moments() for each in ledgers), strict=True):
        apart = ("waiting", "early", "promptness", "pair.refused")
        own = {name: float(own[name]) for name in own if not any(map(name.__contains__, apart))}
        assert {"0.defaults", "0.clipped", "2.open", "3.shape.cubes"} <= own.keys()
        assert {name: float(value) for name, value in other.items()} == pytest.approx(own)
    assert any("0.switched.count" in each for each in ledgers[1].moments())
    assert ledgers[0].span() == ledgers[1].span()
    # A window that is still open is no missing value, in any segment.
    query = {"by": SHOP["segments"][0], "metric": SHOP["metrics"][1]["name"]}
    own, other = (each.get("results", **query).json() for each in (fed, synced))
    assert own["warnings"] == other["warnings"]
    means = [
        {
            (each["value"], arm["name"]): arm["mean"]
            for each in found["segments"]
            for arm in each["arms"]
        }
        for found in (own, other)
    ]
    assert means[0] == pytest.approx(means[1])


def test_an_experiment_that_gets_the_same_rows_both_ways_counts_them_once(server, tmp_path, capsys):
    stream, start = Stream(server), as_datetime(server.clock())
    reward = {"family": "bernoulli", "event": "Buy"}
    experiment = stream.create(reward=reward, min_seconds=0)
    arms = {unit: stream.arm(experiment, unit) for unit in map(str, range(500))}
    exposures = [{"unit": unit, "arm": arm, "at": start} for unit, arm in arms.items()]
    events = []
    for arm, rate in (("a", 0.3), ("b", 0.405)):
        units = [unit for unit in arms if arms[unit] == arm]
        events += [
            {"unit": unit, "name": "Buy", "at": start + HOUR, "event_id": unit}
            for unit in units[: round(rate * len(units))]
        ]
    server.advance(2 * 86_400)
    arguments = server, experiment, *queries(tmp_path, exposures, events), "--as-of", "now"
    assert sync(*arguments) == 0
    send(stream, experiment, exposures, events)
    assert experiment.decision()["held"]
    assert "running_totals" in experiment.warnings()
    assert sync(*arguments) == 1
    assert "would count them again" in capsys.readouterr().err
    server.api.delete(f"{experiment.path}/warehouse")
    assert experiment.decision()["observations"] == 500
    assert not experiment.decision()["held"]
