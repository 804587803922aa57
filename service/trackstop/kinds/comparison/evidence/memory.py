"""What earlier looks have established."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle

NEVER = 2**31


@dataclass(frozen=True)
class Memory(Bundle):
    """What earlier looks have established. Claims are the slots of the current `answer`."""

    answer: Array
    eliminated: Array
    certified: Array
    peaks: Array
    """Each claim's largest certified log evidence so far, or 0."""
    lap: Array
    """The count that every racing arm had reached at the last look."""
    doubts: Array
    """The doubts under which the certificates were given."""
    check_at: Array
    """The observations at which the diagnostics next run."""
    passing_since: Array
    """For totals to date: the snapshot since which each claim has passed, or NEVER."""
    disabled: Array
    """The arms that an admin has taken out. The data are given without them."""
    harmful: Array
    """The arms that a guardrail has taken out."""
    reserved: Array
    """Each arm's share of the traffic for open guardrail claims."""
    guards: tuple["Memory", ...]
    """Each guardrail's own memory."""

    @property
    def out(self) -> Array:
        return self.disabled | self.harmful

    @classmethod
    def blank(cls, design: Design, runs: int = 1) -> "Memory":
        nobody = np.zeros((runs, len(design.arms)), dtype=bool)
        with np.errstate(all="ignore"):
            answer = design.question.answer(Totals.empty(*nobody.shape), nobody)
        slots = design.question.claims(answer).needed.shape
        return cls(
            answer,
            nobody,
            certified=np.zeros(slots, dtype=bool),
            peaks=np.zeros(slots),
            lap=np.zeros(runs),
            doubts=np.zeros(runs, dtype=int),
            check_at=np.zeros(runs),
            passing_since=np.full(slots, NEVER),
            disabled=nobody,
            harmful=nobody,
            reserved=np.zeros(nobody.shape),
            guards=tuple(cls.blank(each, runs) for each in design.guardrails.values()),
        )

    def afresh(self, design: Design, disabled: Array) -> "Memory":
        """With nothing concluded, and these arms disabled. The doubts stay."""
        both = zip(self.guards, design.guardrails.values(), strict=True)
        guards = tuple(guard.afresh(measure, disabled) for guard, measure in both)
        blank = Memory.blank(design, len(disabled))
        answer = design.question.answer(Totals.empty(*disabled.shape), disabled)
        return replace(blank, answer=answer, doubts=self.doubts, disabled=disabled, guards=guards)

    def unsettled(self, runs: Array) -> "Memory":
        """Without these runs' certificates. Forgetting one only delays a stop."""
        kept = ~runs[:, None]
        return replace(
            self,
            eliminated=self.eliminated & kept,
            certified=self.certified & kept,
            peaks=self.peaks * kept,
        )


def remembers(design: Design) -> bool:
    return design.stopper.remembers or design.sampler.races


def open_claims(design: Design, memory: Memory) -> tuple[Claims, Array]:
    """The answer's claims, `needed` only where unsettled, and the arms that may be sampled."""
    out = memory.out
    claims = design.question.claims(memory.answer, out)
    if remembers(design):
        unsettled = claims.needed & ~memory.certified
        finished = ~unsettled.any(axis=1, keepdims=True)
        claims = replace(claims, needed=np.where(finished, claims.needed, unsettled))
    if design.goal.explores_every_arm or not design.sampler.eliminates:
        return claims, ~out
    active = claims.arms(claims.needed, len(design.arms))
    if memory.guards:
        only_guards = memory.reserved.sum(axis=1, keepdims=True) > 1 - 1e-9
        active = (active & ~only_guards) | (memory.reserved > 0)
    return claims, (active | ~active.any(axis=1, keepdims=True)) & ~out
