"""Phases of an experiment that SDKs assign and the event stream feeds."""

import pytest

from tests.support.phases import earlier, start
from tests.support.records import dump
from tests.support.sdk import Site, arms_of, ask_all, visitors
from tests.support.servers import ok, problem
from tests.support.stream import DAY, HOUR, UNTIL_CLOSED, totals
from trackstop.experiments.commands.base import Job, Reply
from trackstop.experiments.stream.intake import Mail, send

OLD, NEW = visitors(40, "old"), visitors(40, "new")


def pending(experiment):
    return sum(experiment.column("pending"))


@pytest.mark.slow
def test_sticky_units_keep_even_a_retired_arm_until_everyone_is_drawn_again(stream):
    experiment = stream.create(arms="abc")
    site = Site(stream.api)
    before = site.show_all(experiment.id, OLD)
    start(experiment, design={"arms": ["a", "b", "d"]})
    assert site.fetch().show_all(experiment.id, OLD) == before
    assert "c" in before.values()
    assert {(each["round"], each["sticky"]) for each in site.exposures[-40:]} == {("2", True)}
    newcomers = site.show_all(experiment.id, NEW)
    assert {*newcomers.values()} == {"a", "b", "d"}
    assert arms_of(ask_all(experiment, NEW)) == newcomers
    assert list(ok(stream.api.get("/api/features/k"))["features"]) == [experiment.id]
    start(experiment, redraw=True)
    again = site.fetch().show_all(experiment.id, NEW)
    assert {(each["round"], each["sticky"]) for each in site.exposures[-40:]} == {("3", False)}
    assert again != newcomers
    assert arms_of(ask_all(experiment, NEW)) == again


def test_a_unit_that_comes_back_is_not_enrolled_again_and_its_order_counts_where_it_was(stream):
    experiment = stream.create()
    stream.expose(experiment, *OLD)
    stream.send(stream.login("old-0", "ann"))
    start(experiment, add_arms=["c"], design={"window": {"seconds": 2 * DAY}})
    stream.site.fetch()
    stream.server.advance(HOUR)
    stream.send(stream.login("second-device", "ann", ago=60))
    stream.expose(experiment, *OLD, "second-device", "new")
    stream.send(*map(stream.event, ("old-1", "second-device", "new")))
    assert (pending(earlier(experiment)), pending(experiment)) == (40, 1)
    uses = [
        use
        for each in stream.listed(unit="old-1", experiment=experiment.id)
        for use in each["uses"]
    ]
    assert {(use["experiment"].removeprefix(experiment.id), use["reason"]) for use in uses} == {
        *(("~1", "enrolled"), ("", "already_enrolled"), ("~1", "window_open"), ("", "not_enrolled"))
    }
    stream.server.advance(UNTIL_CLOSED)
    assert (totals(earlier(experiment)), totals(experiment)) == ((40, 2), (0, 0))
    stream.server.advance(UNTIL_CLOSED)
    assert (totals(earlier(experiment)), totals(experiment)) == ((40, 2), (1, 1))


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_a_draw_from_the_old_document_enrols_in_the_old_phase_and_only_there(stream, order):
    experiment = stream.create()
    start(experiment, add_arms=["c"])
    stale = [stream.exposure(experiment, unit) for unit in OLD]
    stream.site.fetch()
    stream.server.advance(60)
    stream.send(*[*stale, *(stream.exposure(experiment, unit) for unit in OLD)][::order])
    assert (pending(experiment), pending(earlier(experiment))) == (0, 40)


@pytest.mark.slow
def test_an_old_exposure_that_comes_last_does_not_enrol_a_unit_twice(stream):
    experiment = stream.create()
    late = stream.exposure(experiment, "ann")
    start(experiment)
    stream.site.fetch()
    stream.expose(experiment, "ann")
    assert pending(experiment) == 1
    stream.send(late)
    assert (pending(experiment), pending(earlier(experiment))) == (1, 0)
    assert stream.reasons(experiment) == ["enrolled", "already_enrolled"]


@pytest.mark.slow
def test_an_exposure_that_was_left_in_an_ended_phases_inbox_is_not_lost(stream):
    experiment = stream.create()
    arm = stream.arm(experiment, "ann")
    start(experiment)

    class Racing(Job):
        def run(self, store):
            (head,) = store.queries.heads([f"{experiment.id}~1"]).values()
            send(store, head.key, Mail.EXPOSURES, [(store.now, store.now, ["ann"], arm, 1, 0, {})])
            return Reply("")

    stream.server.run(stream.server.service.write(Racing()))
    stream.server.advance(0)
    assert pending(earlier(experiment)) == 1


@pytest.mark.slow
def test_after_a_redraw_only_later_events_count_and_exclusions_reach_every_phase(stream):
    experiment = stream.create()
    stream.expose(experiment, "ann", "bot")
    stream.send(stream.event("ann"))
    stream.server.advance(HOUR)
    start(experiment, redraw=True)
    stream.site.fetch()
    stream.expose(experiment, "ann", "bot")
    ok(stream.api.post("/v1/exclusions", json={"units": ["bot"], "reason": "A crawler."}))
    stream.server.advance(UNTIL_CLOSED)
    assert (totals(earlier(experiment)), totals(experiment)) == ((1, 1), (1, 0))


@pytest.mark.slow
def test_a_reward_that_is_now_posted_is_left_out_for_a_unit_of_the_fed_phase(stream):
    experiment = stream.create()
    stream.expose(experiment, "ann")
    start(experiment, design={"reward": {"event": None}})
    assert not ok(experiment.post("observations", {"unit": "ann", "reward": 1}))["stored"]


@pytest.mark.slow
def test_a_phase_holds_its_layer_and_moves_within_it_only_with_a_redraw(stream):
    def layer(start, end):
        return {"layer": {"id": "cart", "from": start, "to": end}}

    experiment = stream.create(**layer(0, 0.3))
    stream.create(**layer(0.8, 1))
    start(experiment, design=layer(0, 0.5))
    problem(experiment.post("phases", {"design": layer(0.4, 0.6)}), 422, "redraw_required")
    problem(experiment.post("phases", {"design": layer(0, 0.9)}), 409, "layer_overlap")
    assert experiment.decision()["state"] == "running"
    start(experiment, design=layer(0.4, 0.6), redraw=True)
    stream.create(**layer(0, 0.4))


def test_a_unit_that_comes_back_with_the_old_document_has_not_changed_arms(stream):
    experiment = stream.create()
    stream.expose(experiment, *OLD)
    start(experiment, add_arms=["c"])
    stream.server.advance(20)
    stream.expose(experiment, *OLD)
    assert (pending(experiment), pending(earlier(experiment))) == (0, 40)
    assert not dump(stream.server.service.database)["asides"]
