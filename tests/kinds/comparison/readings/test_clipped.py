"""A cap that cuts most amounts may mean that they are in another unit than the range."""

from tests.support.comparisons import (
    MONEY,
    answer,
    assert_held,
    winner,
)
from tests.support.servers import ok


def test_amounts_in_cents_are_not_clipped_into_a_count_of_orders(api):
    cents, dollars = (api.create(reward=MONEY | {"clip": True}) for _ in range(2))
    cents.feed(a=[0, 2000] * 300, b=[0, 0, 0, 9000] * 150)
    assert_held(cents, "mostly_clipped")
    assert winner(dollars.feed(a=[0, 20] * 300, b=[0, 40, 60, 120] * 150)) == ("b", "proven")
    assert winner(answer(cents, "mostly_clipped", "accept")) == ("a", "heuristic")


def test_a_file_in_cents_is_not_clipped_into_a_count_of_orders(api):
    experiment = api.create(reward=MONEY | {"clip": True})
    rows = "arm,reward\n" + "a,0\na,2000\na,0\na,2000\nb,0\nb,0\nb,0\nb,9000\n" * 150
    ok(api.post(f"{experiment.path}/imports", content=rows), 201)
    assert_held(experiment, "mostly_clipped")


def test_scores_near_the_top_of_their_range_are_not_mostly_clipped(api):
    experiment = api.create(reward=MONEY | {"clip": True})
    decision = experiment.feed(a=[80, 90] * 500, b=([90, 98] * 24 + [94, 101]) * 20)
    assert (decision["confident"], decision["guarantee"]) == (True, "proven")


def test_clip_counts_the_bound_and_keeps_the_posted_value(api):
    experiment = api.create(reward={"family": "bounded", "low": 0, "high": 100, "clip": True})
    experiment.feed(a=[250], b=[-3, 40])
    assert experiment.column("sum") == [100, 40]
    assert [each["reward"] for each in ok(experiment.get("observations"))["items"]] == [250, -3, 40]


def test_one_arm_of_many_that_sends_cents_does_not_win(api):
    experiment = api.create("abcdefgh", reward=MONEY | {"clip": True})
    experiment.feed(**dict.fromkeys("acdefgh", [0, 20] * 100), b=[0, 2000] * 100)
    assert_held(experiment, "mostly_clipped")
