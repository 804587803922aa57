"""The routes that take a warehouse's totals."""

import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok, problem
from trackstop.experiments.scheduling import reads

BUYS = {"family": "bernoulli", "event": "Buy"}


def period(day, **arms):
    times = {"first_at": f"2024-03-0{day}T01:00Z", "last_at": f"2024-03-0{day}T23:00Z"}
    listed = [{"arm": arm, "count": n, "sum": total} | times for arm, (n, total) in arms.items()]
    return {"name": f"day {day}", "arms": listed}


def put(experiment, *periods, basis=None, **more):
    basis = basis or ok(experiment.get("warehouse"))["basis"]
    body = {"basis": basis, "periods": periods} | more
    return experiment.api.put(f"{experiment.path}/warehouse", json=body)


FIRST, SECOND = period(1, a=(10, 1), b=(10, 2)), period(2, a=(20, 3), b=(20, 4))


def test_totals_replace_the_last_ones_and_are_on_the_record(server):
    experiment = server.api.create(reward=BUYS)
    ok(put(experiment, FIRST, SECOND, in_two_arms=3))
    answer = ok(put(experiment, period(1, a=(10, 5))))
    assert (answer["observations"], answer["previous_observations"]) == (10, 60)
    assert (answer["grown"], answer["corrected"]) == (0, 2)
    ok(put(experiment, FIRST, SECOND))
    assert experiment.column("sum") == [4, 6]

    syncs = [each for each in ok(experiment.get("timeline"))["items"] if each["event"] == "sync"]
    assert [each["value"]["observations"] for each in syncs] == [60, 10, 60]
    records = experiment.exported()
    assert next(each for each in records if each["record"] == "sync")["detail"] == {
        "in_two_arms": 3
    }
    counted = sorted((each for each in records if each["counted"]), key=lambda each: each["id"])
    assert [each["reward"] for each in counted] == [1, 2, 3, 4]
    assert counted[2]["detail"]["period"] == "warehouse day 2"
    copy = server.api.create()
    ok(server.api.post(f"{copy.path}/imports", content=experiment.get("export").content))
    assert copy.column("sum") == [4, 6]
    assert_verified(server.database)


def test_a_slow_run_cannot_replace_newer_totals_but_a_request_can_be_repeated(api):
    experiment = api.create(reward=BUYS)
    basis = ok(experiment.get("warehouse"))["basis"]
    ok(put(experiment, FIRST, SECOND, basis=basis))
    assert ok(put(experiment, FIRST, SECOND, basis=basis))["grown"] == 0
    problem(put(experiment, FIRST, basis=basis), 409, "sync_outdated")
    assert experiment.column("observations") == [30, 30]


def test_a_period_that_is_replaced_takes_its_times_with_it(api):
    experiment = api.create(reward=BUYS)
    late, clear = period(9, a=(20, 3), b=(20, 4)), period(1, a=(2000, 100), b=(2000, 400))
    ok(put(experiment, FIRST, late))
    assert not ok(put(experiment, clear, SECOND))["decision"]["stop"]
    assert ok(put(experiment, clear, SECOND, late))["decision"]["confident"]


def test_a_phase_takes_no_units_from_before_it_began(api):
    experiment = api.create(reward=BUYS)
    ok(experiment.post("phases", {}))
    problem(put(experiment, FIRST), 409, "in_earlier_phase")
    since = ok(experiment.get("warehouse"))["since"]
    assert ok(put(experiment, with_arm(first_at=since, last_at=since)))["observations"] == 20


def test_a_small_first_period_stops_counting_as_time_without_being_a_correction(api):
    experiment = api.create(reward=BUYS)
    ok(put(experiment, FIRST))
    again = [arm | {"earlier": {"count": 10, "sum": arm["sum"]}} for arm in FIRST["arms"]]
    answer = ok(put(experiment, FIRST | {"arms": again}, period(9, a=(2000, 100), b=(2000, 400))))
    assert (answer["corrected"], answer["decision"]["stop"]) == (0, False)


def with_arm(**fields):
    return SECOND | {"arms": [SECOND["arms"][0] | fields]}


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (with_arm(sum=21), "impossible_totals"),
        (with_arm(remarks={"defaults": 21}), "impossible_totals"),
        (with_arm(remarks={"open_windows": 1}), "impossible_totals"),
        (with_arm(metric_remarks={"refund": {}}), "unknown_metric"),
        (with_arm(arm="c"), "unknown_arm"),
        (with_arm(count=0, sum=0), "invalid_request"),
        (with_arm(last_at="2199-01-01T00:00Z"), "invalid_request"),
        (SECOND | {"round": 2}, "unknown_round"),
        (FIRST, "invalid_request"),
    ],
)
@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_one_bad_period_changes_nothing(api, bad, code):
    experiment = api.create(reward=BUYS)
    problem(put(experiment, FIRST, bad), 422, code)
    assert experiment.decision()["observations"] == 0


def test_an_experiment_whose_reward_is_no_event_is_refused(api):
    experiment = api.create()
    problem(experiment.get("warehouse"), 409, "reward_is_no_event")
    problem(put(experiment, FIRST, basis="1.0"), 409, "reward_is_no_event")


def test_an_archived_experiment_keeps_its_totals_and_takes_no_more(server):
    experiment = server.api.create(reward=BUYS)
    ok(put(experiment, FIRST))
    ok(experiment.post("stop"))
    ok(experiment.post("archive"))
    problem(experiment.get("warehouse"), 409, "experiment_archived")
    problem(server.api.delete(f"{experiment.path}/warehouse"), 409, "experiment_archived")
    assert sum(each["count"] for each in experiment.exported() if each["counted"]) == 20
    assert_verified(server.database)


def test_totals_that_have_proved_costly_are_checked_by_the_scheduler(
    server, heavy_work_in_threads, monkeypatch
):
    experiment, jobs, run = server.api.create(reward=BUYS), [], server.service.scheduler.run
    monkeypatch.setattr(server.service.scheduler, "run", lambda job: jobs.append(job) or run(job))
    monkeypatch.setattr(reads, "LONGEST_IN_A_THREAD", -1)
    ok(put(experiment, FIRST))
    assert ok(put(experiment, FIRST, SECOND))["grown"] == 1
    problem(put(experiment, period(1, a=(10, 11))), 422, "impossible_totals")
    assert len(jobs) == 2
    assert experiment.column("sum") == [4, 6]
    assert_verified(server.database)
