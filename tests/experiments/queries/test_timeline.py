from tests.support.servers import ok


def timeline(experiment, **query):
    return ok(experiment.get("timeline", **query))


def test_a_trials_cohorts_and_their_reasons_are_there(api):
    trial = api.create(goal={"kind": "dose", "target": 0.3}, max_observations=12)
    cohort = {"arm": "b", "patients": [{"unit": "p1", "reward": 0}], "note": "By mistake"}
    ok(trial.post("cohorts", cohort))
    trial.correct(assignment_id=trial.ask("p1")["id"], started_at="2020-01-02T00:00:00Z")
    found = [(e["event"], e["record"], e["value"], e["note"]) for e in timeline(trial)["items"]]
    assert found[-1] == ("cohort", None, 1, "By mistake")
    assert ("start", "p1", "2020-01-02T00:00:00+00:00", "checked") in found


def test_every_event_is_there_in_order_with_its_reason_and_its_old_value(api):
    experiment = api.create(name="First")
    experiment.change(paused=True, note="A sale")
    experiment.change(paused=False)
    experiment.change(name="Second")
    asked = experiment.ask("ann")
    experiment.tell(asked, 1)
    experiment.correct(assignment_id=asked["id"], reward=0, reason="Refunded", author="Finance")
    upload = ok(experiment.post("imports", content="arm,reward\na,1\nb,0\n"))["id"]
    experiment.correct(observation_id=upload, void=True)
    for size in (10, 20):
        ok(experiment.put("day", {"a": (size, 2), "b": (size, 3)}))
    experiment.change(accept=["rounded_means"], note="They are exact")
    for note in ("Over", "Over here too"):
        ok(experiment.post("stop", {"note": note}))

    events = timeline(experiment)["items"][::-1]
    before, after = ({"arm": asked["arm"], "reward": each, "metrics": {}} for each in (1, 0))
    first, second = ({"observations": size, "sum": 5} for size in (20, 40))
    fields = ("event", "record", "previous", "value", "note", "void")
    assert [tuple(each[name] for name in fields) for each in events] == [
        ("pause", None, None, None, "A sale", False),
        ("resume", None, None, None, None, False),
        ("rename", None, "First", "Second", None, False),
        ("correction", "ann", before, after, "Refunded", False),
        ("import", upload, None, {"observations": 2, "sum": 1}, None, True),
        ("correction", upload, None, None, "checked", True),
        ("summary", "day", None, first, None, False),
        ("summary", "day", first, second, None, False),
        ("accept", None, [], ["rounded_means"], "They are exact", False),
        ("stop", None, None, None, "Over", False),
        ("note", None, None, None, "Over here too", False),
    ]
    assert events[3]["author"] == "Finance"

    paged, query = [], {}
    while query.get("cursor", "") is not None:
        page = timeline(experiment, limit=2, **query)
        paged, query = paged + page["items"], {"cursor": page["next_cursor"]}
    assert paged[::-1] == events
    in_history = {each["event"] for each in ok(experiment.get("history"))["items"]}
    assert in_history == {
        "look",
        "correction",
        "accept",
        "stop",
        "pause",
        "resume",
        "rename",
        "note",
    }


def test_a_hold_is_there_once_with_its_end(api):
    experiment = api.create()
    for size in (1, 2):
        ok(experiment.put("day", {"a": (9000 * size, 900 * size), "b": (1000 * size, 200 * size)}))
        assert experiment.decision()["held"]
    assert experiment.pause()["decision"]["summary"].startswith("Paused, and held after")
    experiment.change(split={"a": 0.9, "b": 0.1})
    events = [each for each in timeline(experiment)["items"][::-1] if each["event"] != "summary"]
    assert [each["event"] for each in events] == ["hold", "pause", "answer", "release", "stop"]
    assert (events[0]["value"], events[0]["observations"]) == (["sample_ratio_mismatch"], 10_000)


def test_a_hold_ends_when_its_data_are_corrected(api):
    experiment = api.create()
    ok(experiment.put("day", {"a": (9000, 900), "b": (1000, 200)}))
    ok(experiment.put("day", {"a": (1000, 100), "b": (1000, 101)}))
    events = [each["event"] for each in timeline(experiment)["items"][::-1]]
    assert events == ["summary", "hold", "summary", "release"]


def test_a_deletion_is_logged_with_its_author_and_reason(api, caplog):
    experiment = api.create()
    with caplog.at_level("INFO", "trackstop.api.routes.experiments"):
        assert api.delete(experiment.path, params={"note": "A duplicate"}).status_code == 204
    [logged] = [each for each in caplog.records if each.name.endswith("routes.experiments")]
    assert logged.getMessage() == (
        f"the experiment {experiment.id} was deleted by anonymous: A duplicate"
    )


def test_the_latest_assignments_come_newest_first(api):
    experiment = api.create()
    for unit in "abc":
        experiment.ask(unit)
    latest = ok(experiment.get("assignments", latest=True, limit=2))
    assert ([each["unit"] for each in latest["items"]], latest["next_cursor"]) == (["c", "b"], None)
    assert experiment.get("assignments", latest=True, unit="a").status_code == 422
