"""A comparison's arms as callers read them."""

import numpy as np

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.progress import arms_in
from trackstop.experiments.schemas.replies import ExperimentStatus
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.examination import examine
from trackstop.kinds.comparison.reporting.agreement import claimed_bounds
from trackstop.kinds.comparison.reporting.arms import add_comparisons, add_estimates, add_metrics
from trackstop.kinds.comparison.reporting.cost import cost_of
from trackstop.kinds.comparison.table import mask_of, open_windows, table_for_look
from trackstop.stats.data.doubts import ABOUT_THE_FIT, Doubt
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import Array, quiet


@quiet
def describe_arms(experiment: Experiment, status: ExperimentStatus) -> None:
    design, ledger, finding = experiment.design, experiment.ledger, experiment.progress.finding
    table, arms = table_for_look(ledger), status.arms
    for arm, weight in zip(arms, _weights(experiment, table).tolist(), strict=True):
        arm.weight = weight
    counts = table.measures[0].cells.counts[0]
    # Outcomes that came after the stop eliminated nothing.
    so_far = counts.sum(axis=1).cumsum().clip(max=experiment.decision.observations)
    for position in arms_in(finding.eliminated):
        last_round = len(counts) - 1 - (counts[::-1, position] > 0).argmax()
        arms[position].eliminated, arms[position].eliminated_at = True, int(so_far[last_round])
    out = table.disabled | mask_of(design, finding.harmful)
    judge, trusted = Judge(design, table, table.measures[0]), is_trusted(experiment)
    add_estimates(arms, judge, out, trusted=trusted)
    if design.goal.compares_arms:
        add_comparisons(arms, judge, _claimed(experiment, out), trusted=trusted)
        status.cost = cost_of(design, table, out) if trusted else None
    vouched = mask_of(design, arms_in(finding.answer)) & experiment.decision.confident
    add_metrics(arms, design, ledger.table(), table, vouched, trusted=trusted)


def is_trusted(experiment: Experiment) -> bool:
    """Whether the means are those of the arms, as far as any question or check can tell."""
    codes = (notice.code for notice in experiment.progress.finding.warnings)
    return not Doubt.named(codes) & ~ABOUT_THE_FIT & ~Doubt(experiment.design.accepted)


def _claimed(experiment: Experiment, out: Array) -> Array:
    """The bounds on the differences that the decision vouches for. Before a confident stop, only a
    control's treatments can have been settled against the reference."""
    design, finding, decision = experiment.design, experiment.progress.finding, experiment.decision
    claims = design.question.claims(mask_of(design, arms_in(finding.answer)), out)
    certified, stop = np.full(claims.needed.shape, decision.confident), experiment.progress.stop
    if design.goal.reference(design.names) is not None and not (stop and stop.contradicted):
        certified |= mask_of(design, [*(finding.selected or []), *arms_in(finding.eliminated)])
    # A claim with no bound on its error would take the bound off the range too.
    certified &= decision.guarantee in ("proven", "asymptotic")
    return claimed_bounds(claims, certified, design.reference, len(design.arms))


def _weights(experiment: Experiment, table: Table) -> Array:
    """Those that the next unit would be drawn from."""
    ledger, progress = experiment.ledger, experiment.progress
    if progress.looks.round_is_due and progress.stop is None:
        size = max(ledger.enrolled, 100 * len(ledger.design.arms))
        pending, windows = ledger.pending_by_arm(), open_windows(ledger)
        opening = examine(experiment.design_text, table, pending, size, windows).opening
        assert opening is not None
        return opening.weights[0]
    return np.asarray(ledger.rounds[-1].weights)
