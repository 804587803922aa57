"""The paths at which Segment's libraries call, and how soon a read shows what they sent."""

import pytest

from tests.support.servers import Threaded, ok
from tests.support.stream import Stream


@pytest.mark.parametrize("path", ["group", "g", "import"])
def test_the_browsers_group_and_the_ruby_librarys_batch_have_their_paths(server, path):
    stream = Stream(server)
    message = stream.message("group", f"device-{path}", userId="ann", groupId="team")
    body = {"batch": [message]} if path == "import" else message
    assert ok(server.api.post(f"/v1/{path}", json=body))["accepted"] == 1
    assert [each["ids"] for each in stream.listed(unit=f"device-{path}")] == [
        [f"device-{path}", "ann"]
    ]


def test_a_look_up_finds_the_exposure_that_was_just_sent(database):
    with Threaded(database) as server:
        stream = Stream(server)
        experiment = stream.create()
        for unit in ("ann", "bob", "cy"):
            arm = stream.expose(experiment, unit)[unit]
            found = server.api.get(f"{experiment.path}/assignments", params={"unit": unit})
            assert [each["arm"] for each in ok(found)["items"]] == [arm]
