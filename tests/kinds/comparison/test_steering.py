"""Weights that follow open windows, and the rule that earns while it learns."""

from dataclasses import replace

import numpy as np
import pytest

from tests.stats.parts import table_of, totals_of
from tests.support.comparisons import BETTING, MONEY, NUMERIC, REFUND, enrol, post, reloaded
from tests.support.records import assert_verified
from tests.support.servers import Timeless, ok, problem
from tests.support.stream import Stream
from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.open_windows import OpenWindows, foreseen
from trackstop.kinds.comparison.allocation.rounds import opening
from trackstop.kinds.comparison.allocation.speeds import speeds
from trackstop.kinds.comparison.allocation.weights import needs_of
from trackstop.kinds.comparison.look import take_look
from trackstop.planning.simulators import plan
from trackstop.simulation.scenario import Scenario
from trackstop.stats.data.totals import Totals

HOUR = 3600
WINDOW = {"window": {"seconds": HOUR, "grace_seconds": 0}, "min_seconds": 0}
THOMPSON = {"sampling": {"rule": "thompson"}}
NO_SPEEDS = Totals.empty(1, 3)


def shares(counts, means):
    """Totals of zeros and ones."""
    means = np.array(means, dtype=float)
    return totals_of(counts, means, means * (1 - means))


class Waiting:
    """Three arms with some closed units, and rounds of open ones."""

    def __init__(self, closed, *rounds, promptness=NO_SPEEDS, **design):
        self.design = Design(arms=list("abc"), **WINDOW | design)
        self.table = table_of(self.design, closed)
        self.look = take_look(self.design, self.table)
        self.needs = needs_of(self.design, self.look)
        fields = zip(*(vars(each).values() for each in rounds), strict=True)
        self.windows = OpenWindows(Totals(*(np.stack(f, axis=1) for f in fields)), promptness)
        self.pending = self.windows.early.counts.sum(axis=1)

    def estimates(self):
        return foreseen(self.design, self.needs, self.pending, self.windows)[0].estimates[0]

    def weights(self, *, steered=True):
        known = self.design, self.table, self.look, self.needs, self.pending, np.array([3000])
        return opening(*known, self.windows if steered else None).weights[0]


def test_an_arm_earns_its_own_speed_only_from_enough_closed_windows():
    assert speeds(NO_SPEEDS)[0] == pytest.approx(1)
    few, many = (speeds(shares(each, (0.3, 0.7, 0.7))) for each in (3, 300))
    assert few[0][0, 0] == pytest.approx(few[0][0, 1], rel=0.1)
    assert many[0][0] == pytest.approx([0.3, 0.7, 0.7], abs=0.02)


def test_a_slow_best_arm_is_seen_to_be_best_once_its_speed_is_known():
    early, closed = shares(20_000, (0.12 * 0.3, 0.1 * 0.7, 0.08 * 0.7)), shares(1000, [0.1] * 3)
    assert Waiting(closed, early).estimates().means.argmin() == 0
    learnt = Waiting(closed, early, promptness=shares(1000, (0.3, 0.7, 0.7)))
    # The closed units showed no gap, and pull the two outer arms in a little.
    assert learnt.estimates().means == pytest.approx([0.115, 0.1, 0.085], abs=0.005)


def test_an_arm_whose_units_are_younger_is_not_taken_for_worse():
    old, young = shares((1000, 9000, 1000), [0.1] * 3), shares((9000, 1000, 1000), [0.02] * 3)
    means = Waiting(shares(0, [0] * 3), old, young).estimates().means
    assert means == pytest.approx(means[0], abs=0.002)


def test_rewards_that_are_only_on_their_way_do_not_drown_a_small_gap():
    """Nearly everyone posts about 1000 at once, so open means differ by who has yet to."""
    answered = np.array([0.96, 0.97, 0.98])
    early = totals_of(2000, 1000 * answered, 1e6 * answered * (1 - answered))
    closed, promptness = totals_of(50, (1000.3, 1000, 999.9), 1), totals_of(50, [0.97] * 3, 1e-4)
    for reward in ({"family": "gaussian", "sd": 1}, NUMERIC):
        found = Waiting(closed, early, promptness=promptness, reward=reward).estimates()
        assert found.means - found.means[1] == pytest.approx([0.3, 0, -0.1], abs=0.05)


def test_open_windows_with_no_reward_leave_the_weights_as_they_were():
    waiting = Waiting(shares(2000, (0.12, 0.1, 0.09)), shares(500, [0] * 3))
    assert waiting.weights() == pytest.approx(waiting.weights(steered=False))


@pytest.mark.parametrize(
    "design",
    [
        {},
        THOMPSON,
        {"sampling": {"rule": "top_two"}},
        {"goal": {"kind": "best", "epsilon": 0.002}},
        {"goal": {"kind": "top", "count": 1}},
        {"goal": {"kind": "control", "control": "b"}},
        {"reward": {"family": "bounded", "low": 0, "high": 1}},
        {"reward": {"family": "poisson"}},
        {"reward": NUMERIC},
    ],
    ids=str,
)
def test_an_arm_that_open_windows_show_to_be_far_behind_gets_little_but_not_nothing(design):
    early, promptness = shares(9000, (0.1, 0.098, 0.02)), totals_of(100, [1] * 3)
    waiting = Waiting(shares(1000, [0.1] * 3), early, promptness=promptness, **design)
    assert 0 < waiting.weights()[2] < 0.05
    assert waiting.weights(steered=False)[2] > 0.05


def test_a_default_at_the_top_steers_like_one_at_the_bottom():
    early = shares(9000, (0.1, 0.09, 0.05))
    turned = {"goal": {"direction": "minimize"}, "window": {"seconds": HOUR, "default_reward": 1}}
    mirror = Waiting(shares(100, [0.9] * 3), replace(early, means=1 - early.means), **turned)
    usual = Waiting(shares(100, [0.1] * 3), early)
    assert mirror.weights() == pytest.approx(usual.weights(), abs=0.01)


def test_open_windows_move_the_weights_and_are_no_evidence(server):
    experiment = server.api.create("abc", **WINDOW)
    first, second, _ = enrol(experiment, 1500, "abc")
    post(experiment, first[::3] + second[::3], reward=1)
    assert len(enrol(experiment, 200, "abc")[2]) < 40
    decision = experiment.decision()
    assert (decision["observations"], decision["recommendation"]) == (0, None)
    assert (min(experiment.column("weight")) > 0, any(experiment.column("eliminated"))) == (1, 0)


def test_a_round_that_opened_blind_takes_its_centre_from_the_rounds_before_it(database):
    with Timeless(database) as server:
        experiment = server.api.create(**WINDOW)
        rounds = []
        for buyers in (10, 50, 90):
            rounds.append([each["id"] for each in experiment.ask_many(100)])
            post(experiment, rounds[-1][:buyers], reward=1)
            server.advance(HOUR / 4)

        def centres():
            experiment.decision()
            return reloaded(server, experiment)[1].rounds.lines[0, :, 0]

        server.advance(HOUR / 2 + 1)
        np.testing.assert_allclose(centres(), [np.nan, 0.1, np.nan])
        server.advance(HOUR)
        np.testing.assert_allclose(centres(), [np.nan, 0.1, 0.3])
        # A bet that has been placed stays as it is.
        experiment.correct(assignment_id=rounds[0][-1], reward=1)
        experiment.correct(assignment_id=rounds[1][-1], reward=1)
        np.testing.assert_allclose(centres(), [np.nan, 0.1, 0.3])
    assert_verified(database)


def test_thompson_serves_its_leader_after_the_budget_and_promises_no_end(api):
    experiment = api.create(**THOMPSON, max_observations=600)
    experiment.feed(a=[1] * 20 + [0] * 180, b=[1] * 36 + [0] * 164)
    experiment.ask()
    decision = experiment.decision()
    assert experiment.column("weight")[1] > 0.95
    assert (decision["guarantee"], decision["remaining"]) == ("proven", None)
    experiment.feed(a=[1] * 10 + [0] * 90, b=[1] * 10 + [0] * 90)
    assert (experiment.decision()["confident"], experiment.ask()["arm"]) == (False, "b")


def test_thompson_explores_as_far_as_guardrails_and_unbounded_rewards_need(api):
    guarded = api.create(**THOMPSON, metrics=[REFUND])
    for arm, buyers in (("a", 20), ("b", 45)):
        rows = [
            {"arm": arm, "reward": int(n < buyers), "metrics": {"refund": n % 2}}
            for n in range(200)
        ]
        guarded.tell_many(rows)
    capped, unbounded = (api.create(**THOMPSON, reward=each) for each in (MONEY, NUMERIC))
    for each in (capped, unbounded):
        each.feed(a=[10, 20] * 100, b=[12, 22] * 100)
    weights = [
        ok(each.post("rounds"), 201)["weights"]["a"] for each in (guarded, capped, unbounded)
    ]
    assert weights == pytest.approx([0.25, 0.01, 0.5], abs=0.02)


def test_thompson_refuses_a_goal_with_no_single_best_arm(api):
    body = {"arms": ["a", "b"], "goal": {"kind": "control", "control": "a"}} | THOMPSON
    assert "the goal best" in problem(api.post("/v1/experiments", json=body), 422)["detail"]


def test_the_sdks_follow_thompson_before_any_window_has_closed(database):
    with Timeless(database) as server:
        stream = Stream(server)
        experiment = stream.create(**THOMPSON, **BETTING)
        arms = stream.expose(experiment, *(f"early-{n}" for n in range(100)))
        server.advance(5)
        stream.send(*(stream.event(unit) for unit, arm in arms.items() if arm == "b"))
        server.advance(120)
        experiment.decision()
        stream.site.fetch()
        stream.expose(experiment, *(f"next-{n}" for n in range(100)))
        assert experiment.decision()["observations"] == 0
        shown = stream.site.fetch().show_all(experiment.id, [f"late-{n}" for n in range(200)])
        assert [*shown.values()].count("b") > 175
    assert_verified(database)


def test_a_plan_for_thompson_gives_no_length():
    found = plan(Scenario(design={"arms": ["a", "b"]} | THOMPSON, means=[0.1, 0.12]))
    assert (found.expected_observations, found.needed) == (None, None)
    assert found.lower_bound > 0
