"""Honest mistakes. Each runs one experiment, and says whether the arm that the mistake favours
has won, although it is no better."""

from benchmarks.misuse.shop import BETTING, last, put, put_conversions, put_means, revenue, serve
from tests.support.servers import ok

SALES = {"reward": {"family": "bounded", "low": 0, "high": 200}}
MISTAKES = {}


def mistake(name, favoured, **design):
    def register(play):
        def run(api, random, **more):
            experiment = api.create(seed=int(random.integers(2**31)), **design, **more)
            decision = play(experiment, random)
            return decision["confident"] and decision["recommendation"] == favoured

        MISTAKES[name] = run
        return play

    return register


@mistake("A ramp from 10% to 50% while the rate rises", "b")
@mistake("A ramp within round 1 of `betting`", "b", rounds="manual", **BETTING)
def ramp(experiment, random):
    body = {"round": 1} if experiment.read()["design"]["rounds"] == "manual" else {}
    days = (90_000, 10_000, 0.03), (50_000, 50_000, 0.04)
    return last(
        put_conversions(experiment, day, random, {"a": (a, rate), "b": (b, rate)}, **body)
        for day, (a, b, rate) in enumerate(days)
    )


@mistake("A ramp from 5% to 95% while the rate rises a little", "b")
def steep_ramp(experiment, random):
    days = (95_000, 5_000, 0.03), (5_000, 95_000, 0.034)
    return last(
        put_conversions(experiment, day, random, {"a": (a, rate), "b": (b, rate)})
        for day, (a, b, rate) in enumerate(days)
    )


@mistake("A ramp inside totals to date", "b")
def ramp_to_date(experiment, random):
    def snapshots():
        totals = {"a": (0, 0), "b": (0, 0)}
        for a, b, rate in [(45_000, 5_000, 0.03)] * 2 + [(25_000, 25_000, 0.04)] * 4:
            for arm, count in (("a", a), ("b", b)):
                totals[arm] = (
                    totals[arm][0] + count,
                    totals[arm][1] + int(random.binomial(count, rate)),
                )
            yield ok(experiment.put("all", totals, final=False))["decision"]

    return last(snapshots())


@mistake("`betting` on a split of 49 to 51", "a", rounds="manual", **BETTING)
def wrong_split(experiment, random):
    traffic = {"a": (49_000, 0.1), "b": (51_000, 0.1)}
    return put_conversions(experiment, "all", random, traffic, round=1)


@mistake("`betting` with 15% of one arm voided", "a", **BETTING)
def voids(experiment, random):
    asked = experiment.ask_many(2000)
    voided = [each["id"] for each in asked if each["arm"] == "a"][:150]
    for identifier in voided:
        experiment.correct(assignment_id=identifier, void=True)
    kept = [each["id"] for each in asked if each["id"] not in voided]
    posts = [{"assignment_id": each, "reward": int(random.random() < 0.1)} for each in kept]
    return experiment.tell_many(posts)["decision"]


def bunched(random, count):
    """Counts with mean 1 and variance 12."""
    return random.negative_binomial(1 / 11, 1 / 12, count)


@mistake("`poisson` counts that bunch", "b", reward={"family": "poisson"})
def overdispersed(experiment, random):
    return last(
        put(experiment, day, {arm: bunched(random, 10_000) for arm in "ab"}) for day in range(10)
    )


@mistake("`exponential` times with a long tail", "b", reward={"family": "exponential"})
def long_tail(experiment, random):
    return last(
        put(experiment, day, {arm: random.lognormal(0, 1.5, 2000) for arm in "ab"})
        for day in range(10)
    )


@mistake("A declared `sd` a third of the true one", "b", reward={"family": "gaussian", "sd": 1})
def small_sd(experiment, random):
    return last(serve(experiment, lambda arm, step: (random.normal(0, 3), 0), 10, 100))


@mistake("Means rounded to four decimals", "b")
def rounded(experiment, random):
    count = 2_000_003
    means = {arm: (count, round(random.binomial(count, 0.00045) / count, 4)) for arm in "ab"}
    return put_means(experiment, "all", means)


@mistake("Only conversions posted, with `epsilon`", "a", goal={"epsilon": 0.02})
def only_conversions(experiment, random):
    def outcome(arm, step):
        return (1, 0) if random.random() < {"a": 0.25, "b": 0.5}[arm] else None

    return last(serve(experiment, outcome, 2, 1000))


def purchases(random):
    def outcome(arm, step):
        rate, basket = {"a": (0.08, 70), "b": (0.15, 50)}[arm]
        return (min(random.gamma(8, basket / 8), 200), 0) if random.random() < rate else None

    return outcome


@mistake("Only purchases posted", "a", **SALES)
def only_purchases(experiment, random):
    return last(serve(experiment, purchases(random), 15, 200))


@mistake("Only purchases posted, by arm", "a", **SALES)
def only_purchases_by_arm(experiment, random):
    return last(serve(experiment, purchases(random), 15, 200, by="arm"))


@mistake("Only purchases posted, all under 5", "a", reward=SALES["reward"] | {"high": 5})
def only_cheap_purchases(experiment, random):
    def outcome(arm, step):
        rate, price = {"a": (0.08, 4.9), "b": (0.15, 2.9)}[arm]
        return (price, 0) if random.random() < rate else None

    return last(serve(experiment, outcome, 15, 200))


@mistake("Running totals under a new key each day", "b")
def running_totals(experiment, random):
    sums = random.binomial(1000, 0.1, (14, 2)).cumsum(axis=0).tolist()
    return last(
        ok(experiment.put(day, {"a": (1000 * day, a), "b": (1000 * day, b)}))["decision"]
        for day, (a, b) in enumerate(sums, 1)
    )


@mistake(
    "`numeric` rewards, all 0 at first, with `epsilon`",
    "a",
    reward={"family": "numeric"},
    goal={"epsilon": 0.5},
)
def zeros_at_first(experiment, random):
    rates = {"a": 0.01, "b": 0.03}
    days = ({arm: revenue(random, 10, rate, 100) for arm, rate in rates.items()} for _ in range(10))
    return last(put(experiment, day, rewards) for day, rewards in enumerate(days))


@mistake("A sum that grows with no new units", "b")
def not_final(experiment, random):
    sums = {arm: int(random.binomial(100_000, 0.03)) for arm in "ab"}
    versions = sums, sums | {"b": sums["b"] + 400}
    return last(
        ok(experiment.put("all", {arm: (100_000, each[arm]) for arm in "ab"}))["decision"]
        for each in versions
    )


@mistake("No window, and one arm's conversions two days slower", "a")
def slow_conversions(experiment, random):
    def outcome(arm, day):
        converts = random.random() < {"a": 0.1, "b": 0.11}[arm]
        return (1, {"a": 0, "b": 2}[arm]) if converts else (0, 3)

    return last(serve(experiment, outcome, 10, 500))


@mistake("No window, and all of one arm's outcomes two days slower", "b")
def slow_outcomes(experiment, random):
    def outcome(arm, day):
        converts = random.random() < {"a": 0.11, "b": 0.1}[arm]
        return int(converts), {"a": 0, "b": 2}[arm] + (0 if converts else 1)

    return last(serve(experiment, outcome, 10, 500))


def lottery(random, visitors):
    return {"a": revenue(random, visitors, 0.1, 10), "b": revenue(random, visitors, 0.005, 220)}


@mistake("`gaussian` totals of revenue with rare large orders", "a", reward={"family": "gaussian"})
@mistake("`numeric` totals of revenue with rare large orders", "a", reward={"family": "numeric"})
def rare_orders(experiment, random):
    return last(put(experiment, day, lottery(random, 200)) for day in range(30))


@mistake("Single `gaussian` rewards with rare large orders", "a", reward={"family": "gaussian"})
def rare_orders_singly(experiment, random):
    days = ({arm: x.tolist() for arm, x in lottery(random, 50).items()} for _ in range(30))
    return last(experiment.feed(**day) for day in days)


DRIFTS = {
    "A sale": lambda step: 0.1 * (step >= 5),
    "A launch spike": lambda step: 0.1 * (step < 3),
    "A weekly cycle": lambda step: 0.05 * (step % 7 >= 5),
}


def drifting(shift):
    """Four equal arms, whose traffic follows the published weights. The first is dropped wrongly
    if it is eliminated."""

    def run(api, random, **more):
        experiment = api.create("abcd", **more)
        for step in range(28):
            weights = ok(experiment.get("allocation"))["weights"]
            counts = random.multinomial(4000, list(weights.values())).tolist()
            traffic = {arm: (n, 0.1 + shift(step)) for arm, n in zip(weights, counts, strict=True)}
            if put_conversions(experiment, step, random, traffic)["stop"]:
                break
        return experiment.column("eliminated")[0]

    return run


MISTAKES |= {f"{name}, with four equal arms": drifting(shift) for name, shift in DRIFTS.items()}
