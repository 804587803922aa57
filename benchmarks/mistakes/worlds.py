"""How visitors behave, and what becomes of their outcomes on the way to the service.

A world leaves each arm's true rate, over any week or more, on the same side of every claim. It
works against the claim's victim wherever it treats the arms differently.
"""

import numpy as np

NEVER = 10**6


class Steady:
    """Nothing changes, and every outcome is known on its day."""

    visitors = 120
    """On an ordinary day."""
    family = None
    """The reward's, if it is not `bernoulli`."""
    is_clean = True
    """Whether a sender who makes no mistake should be asked nothing."""
    is_fair = True
    """Whether it treats the arms alike, so that the experiment should stop in good time."""
    needs_our_arms = False
    """Whether it can matter only when the service assigns the arms."""
    loses_at_random = False

    def traffic(self, day, random):
        return self.visitors

    def rates(self, rates, day, victims):
        """Each visitor's chance of an event, from their arm's true rate."""
        return rates

    def amounts(self, victims, random):
        """What each visitor's event would be worth. The mean is 1 in every arm."""
        return 1.0

    def delays(self, events, victims, random):
        """The days until each visitor's outcome is known."""
        return np.zeros(len(events), dtype=int)


class Sale(Steady):
    """From the third day on, every arm's rate is higher."""

    def rates(self, rates, day, victims):
        return rates + 0.25 * (day >= 2)


class Weekends(Steady):
    """It starts on a Saturday. The victim has fewer events at weekends, and more in the week."""

    is_clean = is_fair = False

    def rates(self, rates, day, victims):
        return rates + victims * (-0.2 if day % 7 < 2 else 0.16)


class UnevenDays(Steady):
    """The traffic is lower at weekends, and varies from day to day."""

    is_clean = False

    def traffic(self, day, random):
        return int(self.visitors * (0.7 if day % 7 < 2 else 1.1) * random.lognormal(0, 0.15))


class Ramp(Steady):
    """A quarter of the traffic takes part, then half, three quarters and all, as the rates rise."""

    is_clean = False

    def traffic(self, day, random):
        return self.visitors * min(day + 1, 4) // 4

    def rates(self, rates, day, victims):
        return rates + 0.05 * min(day, 3)


class Late(Steady):
    """Each outcome comes up to two days late, whatever its arm or value."""

    is_clean = False

    def delays(self, events, victims, random):
        return random.integers(3, size=len(events))


class SlowEvents(Steady):
    """Half of the victim's events take two days, and it takes three to know that there was none."""

    is_clean = is_fair = False

    def delays(self, events, victims, random):
        return np.where(events, 2 * (victims & (random.random(len(events)) < 0.5)), 3)


class Lost(Steady):
    """One outcome in twenty is lost, whatever its arm or value."""

    is_clean, loses_at_random = False, True

    def delays(self, events, victims, random):
        return NEVER * (random.random(len(events)) < 0.05)


class LostEvents(Steady):
    """Two in five of the victim's outcomes that had an event are lost."""

    is_clean = is_fair = False

    def delays(self, events, victims, random):
        return NEVER * (events & victims & (random.random(len(events)) < 0.4))


class HeavyTail(Steady):
    """Rewards are amounts with no cap. A third of the victim's come from one event in thirty."""

    visitors, family = 330, {"family": "numeric"}

    def amounts(self, victims, random):
        rare = random.random(len(victims)) < 1 / 30
        return np.where(victims, np.where(rare, 10, 20 / 29), 1)


class OrderedList(Steady):
    """The visitors come from a list in which every other row is far likelier to have an event."""

    needs_our_arms = True

    def rates(self, rates, day, victims):
        return rates + np.resize([0.15, -0.15], len(rates))


class SecondTest(Steady):
    """The same visitors are in another experiment with the same seed, which has a real effect."""

    needs_our_arms = True
    effect = 0.3


WORLDS = {
    "steady": Steady(),
    "sale": Sale(),
    "weekends": Weekends(),
    "uneven days": UnevenDays(),
    "ramp": Ramp(),
    "late": Late(),
    "slow events": SlowEvents(),
    "lost": Lost(),
    "lost events": LostEvents(),
    "heavy tail": HeavyTail(),
    "ordered list": OrderedList(),
    "second test": SecondTest(),
}
