"""The guide's two programs."""

import re

import numpy as np
import pytest

from examples import price, tuning
from tests.support.servers import Threaded
from trackstop.client import Client


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("guide") / "t.db")) as server:
        yield server.url


def test_the_price_found_earns_within_epsilon_of_the_best(url, capsys):
    assert price.main(["--url", url]) == 0
    found = float(re.match(r"Converged on “price=([\d.]+)”", capsys.readouterr().out)[1])
    best = max(step / 2 * price.chance_of_sale(step / 2) for step in range(10, 101))
    assert found * price.chance_of_sale(found) > best - 0.5


def test_parallel_workers_spend_the_budget_exactly_and_find_a_cheap_rule(url, capsys):
    assert tuning.main(["--url", url]) == 0
    assert capsys.readouterr().out.startswith("The budget ran out after 80 observations")
    with Client(url) as client:
        point = next(client.experiments()).decision.point
    # The cheapest rule costs about 12.9 a day, and the middle of the space over 20.
    assert np.mean([tuning.daily_cost(**point, seed=str(n)) for n in range(30)]) < 15
