"""After the stop: do the data still support the answer?

A stop comes just as its last claim passes, so the evidence often dips afterwards by chance, and
that withdraws nothing. A stop is withdrawn when corrections have weakened it and it does not pass
afresh, or when a claim has no evidence left on some reading, or its opposite passes.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Finding, arms_in
from trackstop.experiments.records.designs import stored_design
from trackstop.kinds.comparison.checks import split
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.look import judges_of, look_with
from trackstop.kinds.comparison.reporting.finding import finding_of
from trackstop.kinds.comparison.table import mask_of
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.doubts import ABOUT_THE_LAW, Doubt
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import Array, quiet

# In nats. The first allows for the tolerance of the search for an infimum.
WEAKENED = 0.02
COLLAPSED = 1.0
LARGEST = 1e6


@dataclass(frozen=True)
class Support:
    """The log evidence of each claim that the answer rests on. The field names are stored."""

    at_stop: Array
    latest: Array
    corrected_by: Array
    """The sum of the changes that corrections have made."""

    @classmethod
    def at(cls, evidence: Array) -> "Support":
        evidence = np.clip(evidence, -LARGEST, LARGEST)
        return cls(evidence, evidence, np.zeros(evidence.shape))

    def after(self, now: "Support", *, corrected: bool) -> "Support":
        change = corrected * (now.latest - self.latest)
        return Support(self.at_stop, now.latest, self.corrected_by + change)

    def is_weakened(self, level: float) -> bool:
        """Whether corrections have taken from a claim that it could not spare."""
        return bool(
            ((self.corrected_by < -WEAKENED) & (self.at_stop + self.corrected_by < level)).any()
        )

    def falls_to(self, now: "Support", level: float) -> bool:
        """Whether a claim has lost evidence since, and no longer has enough."""
        return bool(((now.latest < self.latest - WEAKENED) & (now.latest < level)).any())

    @property
    def has_collapsed(self) -> bool:
        return bool(((self.latest <= 0) & (self.latest < self.at_stop - COLLAPSED)).any())


@dataclass(frozen=True)
class Review:
    support: Support
    is_refuted: bool
    """Whether a check fails on the stop's own rounds, or a reading leaves a claim no evidence."""
    is_overtaken: bool
    """Whether the means now suggest that the answer is wrong."""
    afresh: Finding
    """What a look at all the data finds for the same answer."""
    passes_afresh: bool
    law: Doubt
    """The doubts about the family. Later data speak to these as the stop's own do."""


@quiet
def review(design_text: str, table: Table, later: Array, finding: Finding) -> Review:
    """`later` marks the table's rounds that began after the stop."""
    design = stored_design(design_text)
    answer, harmful = mask_of(design, arms_in(finding.answer)), mask_of(design, finding.harmful)
    table = replace(table, certificates=())
    fair = comparing_rounds(table, later)
    judges = judges_of(design, fair)
    weighed = [
        _weighed(judge, *each)
        for judge, each in zip(judges, _relied_on(design, fair, answer, harmful), strict=True)
    ]
    estimates, out = judges[0].scales.estimates, table.disabled | harmful
    seen = bool(((estimates.counts > 0) | out).all())
    everything = judges_of(design, table)
    look = look_with(everything, detailed=True, answer=answer & ~table.disabled)
    return Review(
        Support.at(np.concatenate([evidence for evidence, _ in weighed])),
        any(refuted for _, refuted in weighed) or not seen or _split_fails(design, table, later),
        seen and bool(design.goal.wrong(design.names, answer, estimates.means[0], out)[0]),
        finding_of(everything, look),
        bool(look.confident[0]) and not (answer & look.out).any(),
        Doubt(int(np.bitwise_or.reduce([judge.failed[0] for judge in judges]))) & ABOUT_THE_LAW,
    )


def support_of(design: Design, table: Table, answer: Array, harmful: Array) -> Support:
    both = zip(judges_of(design, table), _relied_on(design, table, answer, harmful), strict=True)
    return Support.at(np.concatenate([_evidence(judge, *each) for judge, each in both]))


def comparing_rounds(table: Table, later: Array) -> Table:
    """Without the later rounds that hold a single arm. Such a round shows only the baseline."""
    lone = later & (np.count_nonzero(table.rounds.units[0], axis=1) == 1)
    return _without(table, lone) if lone.any() else table


def _without(table: Table, dropped: Array) -> Table:
    kept = ~dropped[None, :, None]
    rounds = replace(table.rounds, units=table.rounds.units * kept)
    return replace(table, rounds=rounds, measures=tuple(each.only(kept) for each in table.measures))


def _split_fails(design: Design, table: Table, later: Array) -> bool:
    """After the stop the caller may split the traffic as they like."""
    accepted = design.accepted & Doubt.SAMPLE_RATIO_MISMATCH
    return not accepted and split.misfit(design, _without(table, later)) is not None


def _relied_on(
    design: Design, table: Table, answer: Array, harmful: Array
) -> list[tuple[Claims, Array]]:
    """For the reward and each guardrail: its claims, and which of them the answer needs."""
    claims = design.question.claims(answer, table.disabled | harmful)
    found = [(claims, claims.needed)]
    for test, judge in zip(design.tests[1:], judges_of(design, table)[1:], strict=True):
        # An arm that was ruled out need be harmful on only one guardrail, so each weighs the
        # claim that its own data suggest.
        harms = harmful & test.question.answer(judge.scales.estimates, table.disabled)
        claims = test.question.claims(harms, table.disabled)
        found.append(
            (claims, claims.needed & (answer | (harmful & (harms | (len(design.tests) == 2)))))
        )
    return found


def _evidence(judge: Judge, claims: Claims, needed: Array) -> Array:
    """Each claim's evidence on the data as they were counted; infinite if it is not needed."""
    found = np.full(needed.shape, np.inf)
    first, second = claims.sides(judge.scales.estimates)
    usable = needed & (first.counts > 0) & (second.counts > 0)
    found[needed & ~usable] = -np.inf
    if usable.any():
        some = claims[usable]
        found[usable] = judge.scales.weigh(some, judge.scales.statistics(some), 0.0)
    return found[0]


def _weighed(judge: Judge, claims: Claims, needed: Array) -> tuple[Array, bool]:
    """The evidence, and whether a reading or a check leaves nothing of a claim that had some."""
    evidence = _evidence(judge, claims, needed)
    supported = needed & (evidence > 0)
    # With this credit, a claim passes when its evidence is above 0.
    credit = judge.level
    confirmed = judge.confirm(claims[supported], evidence[supported[0]] + credit, credit) - credit
    return evidence, bool((confirmed < 0).any() or judge.barred[0])
