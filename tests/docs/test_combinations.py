"""Every combination either works, with a true guarantee, or is refused with the reason."""

import itertools
import random

import numpy as np
import pytest

from tests.docs import combinations
from tests.support.servers import ok
from trackstop.cli import main
from trackstop.design.model import Design
from trackstop.planning.simulators import simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

MEANS = {"a": 0.04, "b": 0.4, "c": 0.96}
RIGHT = {"best": "c", "best with epsilon": "c", "top": "c", "control": "c", "dose": "b"}


@pytest.fixture(scope="module")
def found():
    return combinations.everything()


@pytest.fixture(scope="module")
def accepted(found):
    return {names: each for names, each in found.items() if isinstance(each, Design)}


def test_the_table_in_the_docs_is_current(found):
    assert combinations.table(found) in combinations.PAGE.read_text()


def test_each_refusal_names_a_rule_and_gives_the_reason(found, accepted):
    for names in found.keys() - accepted.keys():
        first = found[names].errors()[0]
        assert (first["type"], first["loc"]) in [
            ("value_error", (f,)) for f in ("sampling", "stopping")
        ]


@pytest.mark.parametrize("family", combinations.FAMILIES)
def test_every_accepted_combination_reaches_the_right_answer(accepted, family):
    for names, design in accepted.items():
        if names[0] != family:
            continue
        sds = (0.1,) * 3 if design.reward.estimates_variance else None
        world = Scenario(design=design, means=tuple(MEANS.values()), sds=sds)
        outcomes = simulate(design, world, 1, 1, Traffic(batch_size=600, horizon=6000))
        assert outcomes.ended("budget" if design.run_by == "escalation" else "confident").all(), (
            names
        )
        wrong = design.goal.wrong(design.names, outcomes.answer, world.truth.means[0])
        assert design.guarantee == "none" or not wrong.any(), names


def covering(accepted):
    """A few combinations among which every accepted pair of choices appears."""
    order, seen = [names for names in accepted if "boin" not in names], set()
    random.Random(1).shuffle(order)
    for least in (6, 4, 2, 1):
        for names in order:
            pairs = set(itertools.combinations(enumerate(names), 2))
            if len(pairs - seen) >= least:
                seen |= pairs
                yield names


def draw(chance, family, mean, count):
    laws = {
        "bernoulli": lambda: chance.binomial(1, mean, count),
        "poisson": lambda: chance.poisson(mean, count),
        "exponential": lambda: chance.exponential(mean, count),
        "bounded": lambda: chance.uniform(mean - 0.04, mean + 0.04, count),
    }
    return laws.get(family, lambda: chance.normal(mean, 0.04, count))().astype(float)


@pytest.mark.slow
def test_windows_corrections_and_summaries_work_with_every_pair_of_choices(server, accepted):
    chance, running = np.random.default_rng(1), {}
    for number, names in enumerate(covering(accepted)):
        window = (
            {"seconds": 600, "default_reward": 1} if number % 2 and names[1] != "dose" else None
        )
        experiment = server.api.create(
            **combinations.request(names), window=window, min_observations=100
        )
        running[names] = experiment, (asked := experiment.ask_many(12))
        rewards = [draw(chance, names[0], MEANS[each["arm"]], 1)[0] for each in asked]
        experiment.tell_many(
            [
                {"assignment_id": each["id"], "reward": x}
                for each, x in zip(asked, rewards, strict=True)
            ]
        )
    server.advance(700)
    for names, (experiment, asked) in running.items():
        experiment.correct(assignment_id=asked[0]["id"], void=True)
        rewards = {arm: draw(chance, names[0], mean, 2000) for arm, mean in MEANS.items()}
        totals = {arm: (len(x), x.sum(), (x**2).sum()) for arm, x in rewards.items()}
        decision = ok(experiment.put("k", totals, round=1))["decision"]
        if names[2] == "racing" and accepted[names].stopper.as_published:
            # The published races drop one arm in each round.
            for _ in MEANS:
                experiment.post("rounds")
            decision = experiment.decision()
        assert (decision["reason"], decision["recommendation"]) == ("confident", RIGHT[names[1]]), (
            names
        )
        assert (decision["observations"], decision["guarantee"]) == (
            6011,
            accepted[names].guarantee,
        ), (names, decision["warnings"])
        assert all(arm["low"] <= arm["mean"] <= arm["high"] for arm in experiment.read()["arms"]), (
            names
        )
    assert main(["verify", "--database", server.database]) == 0
