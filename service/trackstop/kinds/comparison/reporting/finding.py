"""What is kept of a look for the decision."""

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Finding
from trackstop.experiments.schemas.replies import known
from trackstop.kinds.comparison.evidence.ties import tied_pair
from trackstop.kinds.comparison.evidence.weighing import LEAST_TO_EXTRAPOLATE, Look
from trackstop.kinds.comparison.guardrails.look import safe_on


def finding_of(design: Design, look: Look, observations: int) -> Finding:
    memory, estimates = look.memory, look.estimates
    if not estimates.counts.any():
        return Finding()
    selected = design.goal.selected(memory.answer, memory.certified)
    pick = design.goal.recommend(design.names, memory.answer, memory.certified, estimates.means)
    finding = Finding(
        recommendation=int(pick[0]),
        selected=None if selected is None else np.flatnonzero(selected[0]).tolist(),
        statistic=known(look.statistic[0]),
        threshold=known(look.threshold[0]),
        level=_is_level(look),
        risk=known(look.risk[0]),
    )
    if memory.guards:
        finding.harmful = np.flatnonzero(memory.harmful[0]).tolist()
        both = zip(design.guardrails, memory.guards, strict=True)
        finding.unproven = [name for name, g in both if (memory.answer & ~safe_on(design, g)).any()]
    if finding.statistic is None or finding.threshold is None or look.confident[0]:
        return finding
    if finding.statistic >= LEAST_TO_EXTRAPOLATE:
        # The statistic grows in proportion to the observations.
        needed = observations * finding.threshold / finding.statistic
        needed = min(max(needed, design.min_observations), design.max_observations or np.inf)
        finding.remaining = max(round(needed) - observations, 1)
    if not design.goal.margin:
        finding.tied = tied_pair(design, estimates, memory)
    return finding


def _is_level(look: Look) -> bool:
    """Whether an arm in the answer has the very mean of one outside it."""
    means, answer = look.estimates.means[0], look.memory.answer[0]
    seen = (look.estimates.counts[0] > 0) & ~look.memory.out[0]
    return not set(means[answer & seen].tolist()).isdisjoint(means[~answer & seen].tolist())
