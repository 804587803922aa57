import re
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support.servers import Api, Handle, clean_environment, ok, wait_for
from trackstop.cli.demo import TICK_SECONDS, Audience
from trackstop.cli.stories import STORIES

COMMAND = [sys.executable, "-m", "trackstop", "demo"]
# The right answers. At these prices the revenue is within the margin of the best.
ANSWERS = {
    "dose-escalation": ["80 mg"],
    "opening-move": ["Centre"],
    "monthly-price": [f"price={price}" for price in range(14, 19)],
    "home-banner": None,
    "basket-offer": ["Free shipping"],
    "welcome-email": ["Short and plain", "Checklist"],
    "one-page-checkout": ["One page"],
    "checkout-button": ["Complete order"],
}


def counts(api):
    return [each["decision"]["observations"] for each in ok(api.get("/v1/experiments"))["items"]]


@pytest.mark.parametrize(
    ("ending", "keys"), [(signal.SIGINT, ""), (signal.SIGTERM, "ann:read:looking")]
)
@pytest.mark.slow
def test_the_demo_runs_its_experiments_and_leaves_nothing_behind(tmp_path, ending, keys):
    environment = clean_environment() | {
        "TMPDIR": str(tmp_path),
        "TRACKSTOP_DATABASE": str(tmp_path / "real.db"),
        "TRACKSTOP_API_KEYS": keys,
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*COMMAND, "--port", "0"], env=environment, cwd=tmp_path, **pipes
    ) as demo:
        try:
            address = re.search(r"http://\S+", demo.stdout.readline())[0]
            with Api(address, headers={"X-API-Key": "looking"}) as api:
                wait_for(lambda: all(counts(api)))
                before = counts(api)
                wait_for(lambda: sum(counts(api)) > sum(before))
                stranger = api.get("/v1/experiments", headers={"X-API-Key": ""})
            assert len(before) == len(STORIES)
            assert stranger.status_code == (401 if keys else 200)
            assert [path.name[:14] for path in tmp_path.iterdir()] == ["trackstop-demo"]
        finally:
            demo.send_signal(ending)
        _, errors = demo.communicate(timeout=60)
    assert (demo.returncode, errors) == (0, "")
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_named_with_the_way_out():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*COMMAND, "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert ended.returncode == 1
    assert "Choose another with --host or --port" in ended.stderr


@pytest.mark.parametrize(
    "story",
    [pytest.param(each, marks=[pytest.mark.slow] * ("window" in each.design)) for each in STORIES],
    ids=lambda story: story.design["id"],
)
def test_three_minutes_of_arrivals_bring_a_story_to_its_decision(server, api, story):
    # Ten ticks' visitors come at once, to save requests. A trial still takes a cohort at a time.
    audience = Audience(
        api, replace(story, arrivals=10 * story.arrivals if story.arrivals > 1 else 3)
    )
    expected = 180 / TICK_SECONDS / story.every_ticks * story.arrivals
    for _ in range(int(expected / audience.story.arrivals)):
        audience.arrive()
        if "window" in story.design:
            server.advance(10 * TICK_SECONDS)
        decision = Handle(api, story.design["id"]).decision()
        if audience.ending or decision["held"]:
            break
    answer = ANSWERS[story.design["id"]]
    if answer is None:
        assert decision["held"]
    else:
        assert (audience.ending, decision["warnings"]) == (decision["summary"], [])
        assert decision["recommendation"] in answer


@pytest.mark.parametrize("story", [STORIES[0], STORIES[-1]], ids=lambda story: story.design["id"])
def test_an_audience_waits_through_a_pause_and_leaves_after_a_deletion(api, story):
    experiment = Handle(api, f"meddled-{story.design['id']}")
    audience = Audience(api, replace(story, design=story.design | {"id": experiment.id}))
    for paused, observations in [(True, 0), (False, story.arrivals)]:
        experiment.pause(paused)
        audience.arrive()
        assert (experiment.decision()["observations"], audience.ending) == (observations, None)
    api.delete(experiment.path)
    audience.arrive()
    assert audience.ending == "Deleted."
