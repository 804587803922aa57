"""An SDK and an ask show a unit the same arm, whatever an admin has set."""

from collections import Counter

import pytest

from tests.support.sdk import BOUGHT, Site, arms_of, ask_all, buy, enrolled, visitors
from tests.support.servers import Threaded, ok, problem
from trackstop.targeting.hash import bucket
from trackstop.verify.compare import verify

ARMS = ["a", "b", "c"]
OLD, NEW = visitors(60, "old"), visitors(60, "new")
MINUTE = {"seconds": 60, "grace_seconds": 0}


def test_both_agree_in_every_round_as_the_weights_move(server, api):
    experiment = api.create(ARMS, reward=BOUGHT, window=MINUTE)
    site, seen = Site(api, sticky=False), set()
    for wave in range(4):
        answers = ask_all(experiment, units := visitors(200, f"wave{wave}"))
        assert site.fetch().show_all(experiment.id, units) == arms_of(answers)
        [number] = {each["round"] for each in answers.values()}
        assert site.exposures[-1]["round"] == str(number)
        allocation = ok(experiment.get("allocation", round=number))
        [rule] = ok(api.get("/api/features/k"))["features"][experiment.id]["rules"]
        given = Counter()
        for meta, (start, end) in zip(rule["meta"], rule["ranges"], strict=True):
            given[meta["key"]] += end - start
        assert given == pytest.approx(allocation["weights"], abs=1e-12)
        seen.add(tuple(given.values()))
        # The best arm converts one in two, and the others one in three and one in twenty.
        every = {"a": 3, "b": 2, "c": 20}
        buyers = [u for n, u in enumerate(units) if n % every[answers[u]["arm"]] == 0]
        buy(experiment.api, buyers)
        server.advance(70)
    assert len(seen) > 2


@pytest.mark.parametrize(
    "change",
    [
        {"paused": True},
        {"coverage": 0.3},
        {"coverage": 0},
        {"disabled": ["b"]},
        {"disabled": ["b"], "coverage": 0.5, "overrides": {"old-1": "b", "old-2": "c"}},
        {"serve": "c", "overrides": {"old-1": "b"}},
        {"overrides": {"old-1": "b", "old-2": "c", "new-1": "c", "😀": "b"}},
    ],
    ids=str,
)
def test_a_change_reaches_sticky_units_and_newcomers_alike(api, change):
    experiment = api.create(ARMS, reward=BOUGHT, rounds="manual")
    site = Site(api)
    first = site.show_all(experiment.id, OLD)
    assert first == arms_of(ask_all(experiment, OLD))
    experiment.change(**change)
    site.exposures.clear()
    everyone = [*OLD, *NEW, "😀"]
    shown, answers = site.fetch().show_all(experiment.id, everyone), ask_all(experiment, everyone)
    assert shown == arms_of(answers)
    assert {e["id"] for e in site.exposures if not e["sticky"]} == enrolled(answers) - {*OLD}
    experiment.change(paused=False, coverage=1, disabled=[], serve=None, overrides={})
    assert site.fetch().show_all(experiment.id, OLD) == first


def test_a_full_experiment_enrols_nobody_new(api):
    experiment = api.create(ARMS, reward=BOUGHT, max_observations=60, rounds="manual")
    site = Site(api)
    first = site.show_all(experiment.id, OLD)
    ask_all(experiment, OLD)
    assert site.fetch().show_all(experiment.id, OLD) == first
    assert set(site.show_all(experiment.id, NEW).values()) == {"a"}


def test_under_thompson_newcomers_get_the_leader_while_the_last_windows_close(server, api):
    design = {"reward": BOUGHT, "window": MINUTE, "sampling": {"rule": "thompson"}}
    experiment = api.create(ARMS, max_observations=150, **design)
    answers = ask_all(experiment, visitors(90, "first"))
    buy(api, [unit for unit, answer in answers.items() if answer["arm"] == "c"][::2])
    server.advance(70)
    site = Site(api)
    last = site.show_all(experiment.id, OLD)
    ask_all(experiment, OLD)
    assert not experiment.decision()["stop"]
    assert set(arms_of(ask_all(experiment, NEW)).values()) == {"c"}
    assert set(site.fetch().show_all(experiment.id, NEW).values()) == {"c"}
    assert site.show_all(experiment.id, OLD) == last
    experiment.pause()
    assert set(arms_of(ask_all(experiment, NEW)).values()) == {"a"}
    assert set(site.fetch().show_all(experiment.id, NEW).values()) == {"a"}


def served_everywhere(api, experiment, **attributes):
    """What newcomers get from an ask, a batch of asks, an SDK and OpenFeature's list of flags."""
    body = {"context": {"targetingKey": NEW[0]} | attributes}
    flags = ok(api.post("/ofrep/v1/evaluate/flags", json=body))["flags"]
    return {
        ok(experiment.post("assignments", {"unit": NEW[0], "attributes": attributes}))["arm"],
        *arms_of(ask_all(experiment, NEW, **attributes)).values(),
        *Site(api).show_all(experiment.id, NEW, **attributes).values(),
        *(flag["variant"] for flag in flags if flag["key"] == experiment.id),
    }


@pytest.mark.parametrize("closed", [False, True])
def test_under_thompson_only_the_audience_gets_the_leader_though_no_window_has_closed(
    server, api, closed
):
    design = {"reward": BOUGHT, "window": MINUTE, "sampling": {"rule": "thompson"}}
    experiment = api.create(ARMS, max_observations=150, audience={"country": "DE"}, **design)
    answers = ask_all(experiment, visitors(90, "first"), country="DE")
    buy(api, [unit for unit, answer in answers.items() if answer["arm"] == "c"][::2])
    server.advance(70 if closed else 30)
    experiment.post("rounds")
    ask_all(experiment, OLD, country="DE")
    assert experiment.decision()["observations"] == 90 * closed
    for _ in range(2):
        assert served_everywhere(api, experiment, country="DE") == {"c"}
        assert served_everywhere(api, experiment, country="FR") == {"a"}


def test_after_the_stop_the_audience_gets_the_winner_and_the_rest_the_fallback(server, api):
    experiment = api.create(reward=BOUGHT, window=MINUTE, min_seconds=0, audience={"country": "DE"})
    site = Site(api)
    site.show_all(experiment.id, OLD, country="DE")
    answers = ask_all(experiment, [*OLD, *visitors(200)], country="DE")
    buyers = [unit for n, unit in enumerate(answers) if answers[unit]["arm"] == "b" or n % 9 == 0]
    buy(experiment.api, buyers)
    server.advance(70)
    assert experiment.decision()["confident"]
    site.fetch().exposures.clear()
    for country, arm in [("DE", "b"), ("FR", "a"), ("DE", "b")]:
        assert set(site.show_all(experiment.id, OLD + NEW, country=country).values()) == {arm}
        assert set(arms_of(ask_all(experiment, OLD + NEW, country=country)).values()) == {arm}
        body = {"context": {"targetingKey": OLD[0], "country": country}}
        flags = ok(api.post("/ofrep/v1/evaluate/flags", json=body))["flags"]
        assert [each["value"] for each in flags if each["key"] == experiment.id] == [arm]
    assert site.exposures == []


def test_an_ask_needs_a_unit(api):
    experiment = api.create(reward=BOUGHT)
    problem(experiment.post("assignments"), 422, "unit_required")
    problem(experiment.post("assignments/batch", {"count": 2}), 422, "unit_required")


@pytest.mark.slow
def test_equal_seeds_and_an_id_that_is_used_again_draw_independently(api):
    units, site, splits = visitors(1000), Site(api), []
    for name in ("twin", "twin1", "twin"):
        experiment = api.create(id=name, reward=BOUGHT, seed=7)
        splits.append(site.fetch().show_all(name, units))
        api.delete(experiment.path)
    assert not any(each["sticky"] for each in site.exposures)
    for other in splits[1:]:
        # Six standard deviations to either side.
        assert 405 < sum(splits[0][unit] == other[unit] for unit in units) < 595


def test_a_new_phase_keeps_sticky_arms_unless_it_draws_again(api):
    layer = {"id": "phases", "from": 0, "to": 1}
    experiment = api.create(ARMS, reward=BOUGHT, layer=layer, rounds="manual")
    site = Site(api)
    first = site.show_all(experiment.id, OLD)
    ask_all(experiment, OLD)
    ok(experiment.post("phases", {"design": {"arms": ["a", "b", "d"]}}), 201)
    features = ok(api.get("/api/features/k"))["features"]
    assert [name for name in features if experiment.id in name] == [experiment.id]
    assert site.fetch().show_all(experiment.id, OLD) == first == arms_of(ask_all(experiment, OLD))
    shown = site.show_all(experiment.id, NEW)
    assert shown == arms_of(ask_all(experiment, NEW))
    assert set(shown.values()) == {"a", "b", "d"}
    ok(experiment.post("phases", {"redraw": True}), 201)
    assert site.fetch().show_all(experiment.id, OLD) == arms_of(ask_all(experiment, OLD)) != first
    problem(experiment.post("clone"), 409, "layer_overlap")


def test_verify_checks_the_feature_and_every_draw(database):
    with Threaded(database) as server:
        experiment = server.api.create(ARMS, reward=BOUGHT)
        ask_all(experiment, OLD)
        experiment.change(disabled=["b"], overrides={"ann": "c"}, coverage=0.5)
        ok(server.api.post("/v1/erasures", json={"unit": OLD[0]}))
        ok(experiment.post("phases", {"add_arms": ["d"]}), 201)
        ask_all(experiment, NEW)
        stored = server.service.database
        assert [each.differences for each in verify(stored)] == [[], []]
        with stored.write() as transaction:
            transaction.connection.exec_driver_sql("UPDATE features SET content = '{}'")
            transaction.connection.exec_driver_sql("UPDATE assignments SET unit = unit || 'x'")
        feature, draws = list(verify(stored))[1].differences
    assert "flags document" in feature
    assert "not those that their rounds give" in draws


def send(api, exposures):
    batch = [
        {"type": "track", "event": "Experiment Viewed", "userId": each["id"], "properties": each}
        for each in exposures
    ]
    return ok(api.post("/v1/batch", json={"batch": batch}))


@pytest.mark.slow
def test_the_export_has_all_that_it_takes_to_repeat_the_draws(api):
    experiment = api.create(ARMS, reward=BOUGHT)
    site = Site(api)
    shown = site.show_all(experiment.id, OLD)
    send(api, site.exposures)
    assert experiment.decision()["pending"] == len(OLD)
    records = experiment.exported()
    first = {r["arm"]: r["detail"] for r in records if r["record"] == "round" and r["round"] == 1}
    assert {r["unit"]: r["arm"] for r in records if r["record"] == "assignment"} == shown
    for unit, arm in shown.items():
        place = bucket(first[arm]["salt"], unit)
        assert any(start <= place < end for start, end in first[arm]["buckets"])


def test_an_id_that_the_sdk_had_to_round_is_left_out_whatever_its_arm(api):
    experiment = api.create(reward=BOUGHT)
    site = Site(api)
    site.show_all(experiment.id, [17, *(2**60 + 1001 * number + 1 for number in range(20))])
    answer = send(api, site.exposures)
    assert (answer["accepted"], len(answer["rejected"])) == (1, 20)
    assert "as text" in answer["rejected"][0]["detail"]


def test_rounds_open_for_sdks_with_nobody_asking(server, api):
    experiment = api.create(ARMS, reward=BOUGHT, window=MINUTE)
    site = Site(api)
    for wave in range(3):
        site.fetch().exposures.clear()
        site.show_all(experiment.id, visitors(150, f"wave{wave}"))
        send(api, site.exposures)
        server.advance(70)
    assert int(site.exposures[0]["round"]) >= 3


@pytest.mark.parametrize("change", [{"serve": "a"}, {"disabled": ["b"]}])
def test_a_sticky_unit_that_is_shown_another_arm_is_noted(server, api, change):
    experiment = api.create(ARMS, reward=BOUGHT, window=MINUTE, min_seconds=0)
    site = Site(api)
    shown = site.show_all(experiment.id, visitors(300))
    send(api, site.exposures)
    buyers = [unit for n, unit in enumerate(shown) if shown[unit] == "b" or n % 9 == 0]
    experiment.decision()
    experiment.change(**change)
    site.fetch().exposures.clear()
    assert "b" not in site.show_all(experiment.id, shown).values()
    send(api, site.exposures)
    experiment.decision()
    experiment.change(serve=None, disabled=[])
    buy(api, buyers)
    server.advance(70)
    # They bought after seeing "a", so their purchases cannot make "b" the winner.
    assert experiment.column("sum")[1] > 50
    assert not experiment.decision()["stop"]


@pytest.mark.slow
def test_an_archived_experiment_still_serves_its_arm_and_asks_for_no_exposures(database):
    with Threaded(database) as server:
        experiment = server.api.create(ARMS, reward=BOUGHT)
        site = Site(server.api)
        site.show_all(experiment.id, OLD)
        send(server.api, site.exposures)
        ok(experiment.post("stop", {"serve": "c"}))
        ok(experiment.post("archive"))
        server.run(server.service.purge())
        site.fetch().exposures.clear()
        assert set(site.show_all(experiment.id, OLD + NEW).values()) == {"c"}
        assert site.exposures == []
        assert [each.differences for each in verify(server.service.database)] == [[]]
