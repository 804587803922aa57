"""A plan that runs out is handed out again, in an order that no list of visitors can match."""

from collections import Counter

from trackstop.kinds.space.surrogate.fit import Fit

PLAN = [str(point) for point in range(32)]


def test_each_turn_has_every_point_and_does_not_depend_on_the_batches():
    whole = Fit().next_points(PLAN, 0, 96, "salt")
    assert whole[:32] == PLAN
    assert Counter(whole) == Counter(3 * PLAN)
    assert whole == [Fit().next_points(PLAN, place, 1, "salt")[0] for place in range(96)]


def test_no_point_keeps_to_every_other_visitor_or_to_another_search():
    ours, theirs = (Fit().next_points(PLAN, 0, 3200, salt) for salt in ("ours", "theirs"))
    assert all(30 < count < 70 for count in Counter(ours[::2]).values())
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) < 200
