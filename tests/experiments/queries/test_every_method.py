"""The reads that all methods share, on an experiment of each that has a history."""

import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok
from tests.support.spaces import LINE

DESIGNS = {
    "sequential": {},
    "randomized": {"stopping": {"rule": "betting"}},
    "escalation": {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 12},
    "tree": {"goal": {"kind": "move", "tree": {"left": "a", "right": "b"}}},
    "space": {"arms": (), "space": LINE, "goal": {"epsilon": 0.1}},
}
READS = ("decision", "history", "assignments", "observations", "imports", "export")


@pytest.mark.parametrize("method", DESIGNS)
def test_corrected_and_stopped_it_can_be_read_and_cloned(server, method):
    experiment = server.api.create(**DESIGNS[method])
    asked = [experiment.ask(unit) for unit in ("ann", "bob", "cy")]
    for each in asked:
        experiment.tell(each, 0)
    for each in asked:
        experiment.correct(assignment_id=each["id"], reward=1)
    ok(experiment.post("stop"))

    events = ok(experiment.get("timeline"))["items"][::-1]
    corrected = [each["value"]["arm"] for each in events if each["event"] == "correction"]
    assert corrected == [each["arm"] for each in asked]
    assert {experiment.get(route).status_code for route in READS} == {200}
    design, clone = experiment.read()["design"], ok(experiment.post("clone"), 201)["design"]
    assert clone | {"seed": 0} == design | {"seed": 0}
    assert_verified(server.database)
