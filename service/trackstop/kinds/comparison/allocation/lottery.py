"""Drawing each unit's arm at random from its round's recorded weights."""

import hashlib
from bisect import bisect_right
from itertools import accumulate

import numpy as np

from trackstop.design.model import Design
from trackstop.stats.numerics.arrays import Array


def takes_turns(design: Design) -> bool:
    """Whether each arm in play gets one unit in every turn. Bets need independent draws."""
    return design.sampler.even and not design.stopper.allows_drift


class Lottery:
    """One round's draws. Each follows from the salt and the assignment's place in the round, so a
    restart changes none, and two experiments with different ids draw independently."""

    def __init__(self, design: Design, experiment_id: str, number: int, weights: Array) -> None:
        self.number, self._in_turns = number, takes_turns(design)
        self._salt = hashlib.blake2b(f"{design.seed}:{experiment_id}:{number}".encode()).digest()
        self._arms: list[int] = np.flatnonzero(weights).tolist()
        self._edges = list(accumulate(weights[self._arms].tolist()))
        self._turn: tuple[int, list[int]] = (-1, [])

    def draw(self, place: int) -> int:
        if self._in_turns:
            turn, position = divmod(place, len(self._arms))
            if turn != self._turn[0]:
                self._turn = turn, sorted(self._arms, key=lambda arm: self._chance(turn, arm))
            return self._turn[1][position]
        return self._arms[
            bisect_right(self._edges, self._chance(place) * self._edges[-1], hi=len(self._arms) - 1)
        ]

    def _chance(self, *names: int) -> float:
        digest = hashlib.blake2b(repr(names).encode(), key=self._salt, digest_size=6).digest()
        return int.from_bytes(digest) / 2**48
