"""Sound uses. Each runs one experiment, and yields every decision on the way."""

from benchmarks.misuse.shop import put, serve

RATINGS = {"family": "bounded", "low": 0, "high": 5}


def traffic(outcome, steps=30, size=100, arms="ab", by="assignment_id", **design):
    def run(api, random):
        experiment = api.create(arms, seed=int(random.integers(2**31)), **design)
        return serve(experiment, lambda arm, step: outcome(random, arm), steps, size, by)

    return run


def totals(draw, **design):
    def run(api, random):
        experiment = api.create(**design)
        for day in range(20):
            yield put(experiment, day, {arm: draw(random, 300) for arm in "ab"})

    return run


def rating(random, arm):
    if random.random() < 0.1:
        return 1 + int(random.binomial(4, 0.55 + 0.15 * (arm == "b"))), 0
    return None


def conversion(random, arm):
    return int(random.random() < 0.2), 0


def late_conversion(random, arm):
    return int(random.random() < 0.2 + 0.03 * (arm == "b")), int(random.integers(4))


SOUND = {
    "Ratings that nine in ten never give": traffic(rating, size=200, reward=RATINGS),
    "The same, by arm": traffic(rating, size=200, by="arm", reward=RATINGS),
    "Outcomes up to three batches late": traffic(late_conversion, arms="abcd"),
    "The same, posted by arm": traffic(late_conversion, arms="abcd", by="arm"),
    "200 equal arms, in batches of 200": traffic(
        conversion, size=200, arms=[str(arm) for arm in range(200)]
    ),
    "Normal rewards, `sd` unknown": traffic(
        lambda random, arm: (random.normal(), 0), size=20, reward={"family": "gaussian"}
    ),
    "Normal rewards, `sd` declared": traffic(
        lambda random, arm: (random.normal(), 0), size=20, reward={"family": "gaussian", "sd": 1}
    ),
    "Daily totals of `poisson` counts": totals(
        lambda random, n: random.poisson(0.3, n), reward={"family": "poisson"}
    ),
    "Daily totals of `exponential` times": totals(
        lambda random, n: random.exponential(3, n), reward={"family": "exponential"}
    ),
}
