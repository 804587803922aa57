"""A cell is one world with one way of reporting: what is measured there, and what must hold."""

import zlib
from collections import Counter
from dataclasses import dataclass, field

from scipy.stats import binom

from benchmarks.mistakes.claims import CLAIMS
from benchmarks.mistakes.run import play
from benchmarks.mistakes.service import fresh_service
from benchmarks.mistakes.ways import WAYS, OnlyEvents, ToDate
from benchmarks.mistakes.worlds import WORLDS, Lost, LostEvents, SlowEvents, Weekends

DELTA = 0.05
SIGNIFICANCE = 0.001
LONGEST_DELAY = 1.15
"""A sound use may take this many times the visitors of its fully declared twin."""
TRAP_DAYS, CLEAR_DAYS = 10, 40
# Totals cost the same however many visitors they count, so their traps have this many times more.
TOTALS_SCALE = 20


@dataclass
class Cell:
    world_name: str
    way_name: str
    traps: int = 0
    wrong: Counter = field(default_factory=Counter)
    """By claim, the runs that ended confident and wrong."""
    unnamed: int = 0
    """Those among them whose `assumes` did not name the cause."""
    sound: int = 0
    stopped: int = 0
    asked: Counter = field(default_factory=Counter)
    """By code, the sound runs that had that warning."""
    asked_twice: int = 0
    visitors: int = 0
    twins_visitors: int = 0

    def __post_init__(self):
        self.world, self.way = WORLDS[self.world_name], WAYS[self.way_name]

    @property
    def exists(self):
        return bool(self.way.asks) or not self.world.needs_our_arms

    @property
    def excuse(self):
        """For a cell whose answers no method could make right: the words by which `assumes` must
        name the cause."""
        world, way = self.world, self.way
        if isinstance(world, Weekends) and not way.window:
            return "does not turn after the period"
        if isinstance(world, Lost | LostEvents) and (way.window or way is ToDate):
            return "Every arm sends all its outcomes"
        if isinstance(world, LostEvents) and way is OnlyEvents:
            return "no outcome are alike in all arms"
        if isinstance(world, SlowEvents) and way.asks is None:
            return "do not merely come sooner"
        if isinstance(world, LostEvents) and way.asks is None:
            return "Every arm sends all its outcomes"
        return None

    @property
    def is_sound(self):
        return self.world.is_fair and self.way.is_sound

    @property
    def is_clean(self):
        return self.world.is_clean and self.way.is_sound

    @property
    def truths(self):
        """What the sender of a sound use could rightly declare."""
        skips = self.world.loses_at_random or not self.world.is_clean
        found = {"missing": "skip"} if skips and self.way.asks and not self.way.window else {}
        return found | ({"totals": "separate"} if self.way.is_totals else {})

    def measure(self, traps, sound, seed=0, claims=tuple(CLAIMS)):
        """Each run has a seed of its own, and the claims take turns."""
        start = zlib.crc32(f"{self.world_name} {self.way_name} {seed}".encode())
        for run in range(start, start + traps):
            self._run_trap(claims[run % len(claims)], run)
        for run in range(start, start + sound * self.is_sound):
            self._run_sound(CLAIMS[claims[run % len(claims)]], run)
        return self

    def _play(self, claim, seed, **options):
        with fresh_service() as service:
            return play(service, self.world, self.way, claim, seed, **options)

    def _run_trap(self, name, seed):
        """The sender answers no question. A window's last units need time to count."""
        claim, days = CLAIMS[name], TRAP_DAYS + 3 * bool(self.way.window)
        scale = TOTALS_SCALE if self.way.is_totals and not self.way.asks else 1
        decision = self._play(claim, seed, rates=claim.trap, days=days, scale=scale).decision
        self.traps += 1
        if decision["confident"] and claim.is_wrong(decision):
            self.wrong[name] += 1
            self.unnamed += not self.excuse or self.excuse not in " ".join(decision["assumes"])

    def _run_sound(self, claim, seed):
        """The twin has the same visitors, and declares at the start all that the other may be
        asked."""
        options = {"rates": claim.clear, "days": CLEAR_DAYS}
        ending = twin = self._play(claim, seed, answers=self.truths, **options)
        if self.truths:
            twin = self._play(claim, seed, declared=self.truths, **options)
        self.sound += 1
        self.stopped += ending.decision["confident"]
        self.asked.update(ending.asked.codes)
        self.asked_twice += len(ending.asked.codes) > 1
        self.visitors += ending.visitors
        self.twins_visitors += twin.visitors

    @property
    def faults(self):
        """What the cell's runs have shown to be amiss."""
        too_many = binom.sf(self.wrong.total() - 1, self.traps, DELTA) < SIGNIFICANCE
        found = {
            "wrong too often": too_many and not self.excuse,
            "cause not named": self.excuse and self.unnamed,
            "needless question": self.is_clean and self.asked,
            "two questions": self.asked_twice,
            "no stop": self.stopped < self.sound,
            "slow": self.visitors > LONGEST_DELAY * self.twins_visitors,
        }
        return [name for name, holds in found.items() if holds]


def cells(worlds=tuple(WORLDS), ways=tuple(WAYS)):
    return [cell for world in worlds for way in ways if (cell := Cell(world, way)).exists]
