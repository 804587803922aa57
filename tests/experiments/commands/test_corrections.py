import pytest

from tests.support.servers import ok, problem


def test_an_outcome_is_changed_moved_voided_and_restored(api):
    experiment = api.create()
    assignment = experiment.ask_for("a")
    observed = experiment.tell(assignment, 1)["id"]

    def totals():
        return experiment.column("observations"), experiment.column("sum")

    experiment.correct(observation_id=observed, reward=0)
    assert totals() == ([1, 0], [0, 0])
    experiment.correct(assignment_id=assignment["id"], arm="b", reward=1)
    assert totals() == ([0, 1], [0, 1])
    experiment.correct(observation_id=observed, void=True)
    assert totals() == ([0, 0], [0, 0])
    again = {"observation_id": observed, "void": True, "reason": "r"}
    problem(experiment.post("corrections", again), 409, "already_void")
    ok(experiment.post("observations", {"assignment_id": assignment["id"], "reward": 1}), 200)
    assert totals() == ([0, 0], [0, 0])
    experiment.correct(observation_id=observed, reward=0)
    assert totals() == ([0, 1], [0, 0])
    (record,) = ok(experiment.get("observations"))["items"]
    assert (record["arm"], record["reward"], record["corrected"]) == ("b", 0, True)


def test_a_pending_assignment_is_moved_or_voided(api):
    experiment = api.create(sampling={"rule": "uniform"})
    moved, voided = sorted(map(experiment.ask, "uv"), key=lambda each: each["arm"])
    experiment.correct(assignment_id=moved["id"], arm="b")
    assert (experiment.column("pending"), experiment.ask(moved["unit"])["arm"]) == ([0, 2], "b")
    experiment.correct(assignment_id=voided["id"], void=True)
    refused = experiment.post("observations", {"unit": voided["unit"], "reward": 1})
    problem(refused, 409, "assignment_void")
    experiment.tell(moved, 1)
    assert (experiment.column("pending"), experiment.column("sum")) == ([0, 0], [0, 1])
    ok(experiment.post("observations", {"unit": moved["unit"], "reward": 1}), 200)


@pytest.mark.parametrize("position", [0, 20], ids=["in the pilot", "after it"])
def test_a_corrected_typo_leaves_no_trace(api, position):
    true = [
        {"arm": "ab"[i % 2], "reward": 1e9 + (i * 7 % 11) / 10 + i % 2 / 4, "id": str(i)}
        for i in range(40)
    ]
    clean, mended = (api.create(reward={"family": "gaussian"}) for _ in range(2))
    mended.tell_many(
        [item | {"reward": 1e15} if i == position else item for i, item in enumerate(true)]
    )
    after = mended.correct(observation_id=str(position), reward=true[position]["reward"])
    assert after["decision"] == clean.tell_many(true)["decision"]
    assert mended.read()["arms"] == clean.read()["arms"]


def test_a_correction_brings_an_eliminated_arm_back(api):
    experiment = api.create("abc", reward={"family": "gaussian", "sd": 1})
    experiment.feed(a=[0] * 9, b=[0] * 9, c=[0] * 9)
    experiment.tell_many([{"arm": "c", "reward": -1000, "id": "typo"}])
    assert experiment.column("eliminated_at") == [None, None, 28]
    experiment.correct(observation_id="typo", reward=-0.1)
    assert experiment.column("eliminated") == [False] * 3


def test_a_stop_keeps_its_guarantee_only_while_the_corrected_data_support_it(api):
    experiment = api.create(reward={"family": "gaussian", "sd": 1})
    experiment.feed(a=[0] * 10, b=[0] * 9)
    experiment.tell_many([{"arm": "b", "reward": 100, "id": "x"}])
    assert experiment.decision()["confident"]
    assert experiment.correct(observation_id="x", reward=99)["decision"]["guarantee"] == "proven"
    decision = experiment.correct(observation_id="x", reward=1)["decision"]
    assert (decision["stop"], decision["recommendation"]) == (True, "b")
    assert (decision["guarantee"], decision["risk"]) == ("none", None)
    assert list(experiment.warnings()) == ["no_longer_supported"]


@pytest.mark.slow
def test_a_race_with_more_arms_than_laps_keeps_its_guarantee_after_a_harmless_correction(api):
    arms = [f"arm {number}" for number in range(40)]
    experiment = api.create(
        arms, sampling={"rule": "racing"}, stopping={"threshold": "informational"}
    )
    experiment.tell_many([{"arm": arms[0], "reward": 1, "id": "doubled"}])
    while not experiment.decision()["stop"]:
        experiment.tell_many(
            [
                {"assignment_id": each["id"], "reward": int(each["arm"] == arms[0])}
                for each in experiment.ask_many(len(arms))
            ]
        )
    assert min(experiment.column("observations")) < len(arms) - 1
    decision = experiment.correct(observation_id="doubled", void=True)["decision"]
    assert (decision["recommendation"], decision["guarantee"]) == (arms[0], "proven")
