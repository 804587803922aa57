"""A short run of `python -m benchmarks.kills`, whose check must also be able to fail."""

import subprocess
import sys

import pytest

from benchmarks.kills.traffic import Unit, _fault


def test_kills_of_two_replicas_lose_and_double_nothing(postgres_binaries, pytestconfig):
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", "4"]
    ran = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert ran.stdout.endswith("Lost, doubled or different: 0.\n"), ran.stdout + ran.stderr


@pytest.mark.parametrize(
    ("times", "arm", "reward", "is_right"),
    [
        (1, "a", 1, True),
        (1, "a", 1 + 4, True),
        (0, "a", 1, False),
        (2, "a", 1, False),
        (1, "b", 1, False),
        (1, "a", 4, False),
        (1, "a", 1 + 1, False),
        (1, "a", 1 + 16, False),
    ],
)
def test_the_check_allows_only_an_amount_that_came_late_to_be_missing(times, arm, reward, is_right):
    unit = Unit("a", 0, sent=[1, 4], in_time=[1])
    assert (_fault(unit, times, {"arm": arm, "reward": reward}) is None) == is_right
