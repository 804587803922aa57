import time

import pytest

from trackstop.experiments.schemas.clock import SECOND, SteadyClock, system_clock

START, DAY = 1_800_000_000, 86_400


class Machine:
    """Two clocks that a test moves, in seconds."""

    def __init__(self):
        self.wall, self.uptime = START, 5
        self.clock = SteadyClock(lambda: self.wall * SECOND, lambda: self.uptime * SECOND)

    def read(self, *, wait=0, jump=0):
        self.uptime += wait
        self.wall += wait + jump
        return self.clock() // SECOND - START


@pytest.mark.parametrize("step", [60, -60])
def test_a_small_step_is_followed_at_once_and_in_silence(step, caplog):
    machine = Machine()
    assert machine.read(wait=100, jump=step) == 100 + step
    assert machine.read(wait=100, jump=step) == 200 + 2 * step
    assert caplog.messages == []


@pytest.mark.parametrize("jump", [61, -61, DAY, -DAY])
def test_a_jump_is_adopted_only_when_it_has_lasted_ten_minutes(jump, caplog):
    machine = Machine()
    assert machine.read(wait=10, jump=jump) == 10
    assert machine.read(wait=599) == 609
    assert machine.read(wait=1) == 610 + jump
    assert machine.read(wait=1) == 611 + jump
    jumped, adopted = caplog.messages
    assert f"jumped by {jump:+} seconds" in jumped
    assert "now used" in adopted


def test_a_jump_that_is_undone_leaves_no_trace_and_lends_no_time_to_the_next(caplog):
    machine = Machine()
    assert machine.read(jump=DAY) == 0
    assert machine.read(wait=500, jump=-DAY) == 500
    assert "come back" in caplog.messages[-1]
    assert machine.read(wait=200, jump=DAY) == 700
    assert machine.read(wait=599) == 1299


def test_a_second_jump_starts_the_ten_minutes_again():
    machine = Machine()
    machine.read(jump=DAY)
    assert machine.read(wait=500, jump=DAY) == 500
    assert machine.read(wait=599) == 1099
    assert machine.read(wait=1) == 1100 + 2 * DAY


def test_the_process_clock_ignores_a_jump_of_the_real_wall_clock(monkeypatch):
    real = time.time_ns
    before = real() // 1000
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: real() + DAY * 10**9)
        during = system_clock()
    assert before - 60 * SECOND <= during <= system_clock() + 60 * SECOND
    assert system_clock() <= real() // 1000
