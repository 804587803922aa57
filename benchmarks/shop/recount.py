"""What each test should hold, from what the visitors did. It uses nothing of the service."""

from collections import defaultdict

from benchmarks.shop.world import DAY, EXPOSURE, REFUND, REFUND_WINDOW


def recount(name, test, visitors, is_enrolled):
    """For each arm: its units, the sum of their rewards, and how many had a refund."""
    totals, reward = defaultdict(lambda: [0, 0, 0]), test.design["reward"]
    for visitor in visitors:
        draws = [
            action
            for action in visitor.actions
            if action.name == EXPOSURE
            and action.properties["experiment_id"] == name
            and not action.properties["sticky"]
        ]
        if not draws or visitor.is_bot or not is_enrolled(visitor, draws[0]):
            continue
        start, row = draws[0].at, totals[draws[0].properties["variation_id"]]
        events = _within(visitor, reward["event"], start, DAY)
        is_found = "login" in (action.name for action in visitor.actions)
        events = [each for each in events if is_found or not each.is_from_backend]
        row[0] += 1
        if "value" in reward:
            row[1] += min(sum(each.properties["revenue"] for each in events), reward["high"])
        else:
            row[1] += bool(events)
        if "metrics" in test.design:
            row[2] += bool(_within(visitor, REFUND, start, REFUND_WINDOW))
    return dict(totals)


def _within(visitor, name, start, seconds):
    return [a for a in visitor.actions if a.name == name and start <= a.at <= start + seconds]
