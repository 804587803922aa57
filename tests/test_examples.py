import pytest

from examples import launch, replay, shop
from tests.support.records import assert_verified
from tests.support.servers import ok
from trackstop.client import Client

ROWS = 'old;FALSE\n" Old";FALSE\nold;TRUE\nold;FALSE\n' + "new\x1b;TRUE\n" * 4 + "new\x1b;FALSE\n"


@pytest.fixture
def run(server, tmp_path, capsys):
    path = tmp_path / "past.csv"
    path.write_text(f"Our last test\n\npage;bought\n{ROWS}Total;5\n")

    def run(*arguments):
        status = replay.main([str(path), *arguments, "--url", server.url, "--batch-size", "20"])
        return status, "".join(capsys.readouterr())

    return run


def test_a_replay_stops_with_the_best_arm_and_repeats_with_its_seed(run, api):
    status, output = run("page", "bought")
    assert status == 0
    assert [line.split()[:3] for line in output.splitlines()[1:3]] == [
        ["new\\x1b", "5", "0.8"],
        ["old", "4", "0.25"],
    ]
    assert "Choose “new\\x1b”" in output
    assert run("page", "bought") == (0, output)
    (listed,) = ok(api.get("/v1/experiments", params={"q": "replay-"}))["items"]
    api.delete(f"/v1/experiments/{listed['id']}")
    status, again = run("page", "bought")
    # The summary ends with the period that was tested, which is later this time.
    assert (status, again.split(" observations ")[0]) == (0, output.split(" observations ")[0])


def test_a_replay_takes_the_design_from_its_options(run):
    bounded = ("--family", "bounded", "--low", "0", "--high", "1", "--epsilon", "0.1")
    assert "Choose “old”" in run("page", "bought", *bounded, "--direction", "minimize")[1]
    assert "The budget ran out after 3 " in run("page", "bought", "--max-observations", "3")[1]


def test_a_replay_explains_a_wrong_column_or_design(run):
    status, output = run("page", "sold")
    assert (status, "no column is named 'sold'" in output) == (1, True)
    status, output = run("page", "bought", "--family", "bounded")
    assert (status, "/reward/low" in output) == (1, True)


def test_a_replay_takes_the_answer_to_a_question_and_keeps_accents(run, tmp_path):
    rows = "café;1;\n" * 12 + "café;;\n" * 4 + "thé;;\n" * 12 + "thé;1;\n" * 4
    (tmp_path / "past.csv").write_bytes(f"page;bought;note\n{rows}thé;;".encode() + b"\xff\n")
    status, output = run("page", "bought")
    assert (status, "empty=zero" in output) == (1, True)
    assert "Choose “café”" in run("page", "bought", "--empty", "zero")[1]


@pytest.mark.slow
def test_the_shop_picks_the_arm_that_earns_more_after_repeat_orders_and_refunds(server):
    with Client(server.url) as client:
        decision = shop.run(client, server.advance, seconds=1800, name="shop")
    assert (decision.recommendation, decision.confident) == ("service", True)
    assert (decision.guarantee, decision.warnings) == ("proven", [])


def test_the_launch_ramps_drops_two_arms_and_ships_the_runner_up(server, capsys):
    with Client(server.url) as client:
        experiment = launch.run(client, "launch")
        status, history = experiment.status(), experiment.history()
    arms = {arm.name: arm for arm in status.arms}
    assert 160 < history[0]["observations"] < 240
    assert (status.decision.guarantee, status.decision.confident) == ("proven", True)
    assert [arms[name].metrics["refund"].status for name in ("pushy", "clear")] == [
        "harmful",
        "safe",
    ]
    assert arms["pushy"].mean > arms["clear"].mean
    assert arms["broken"].observations < 80
    assert capsys.readouterr().out.endswith("Everyone now gets “clear”.\n")
    assert_verified(server.database)
