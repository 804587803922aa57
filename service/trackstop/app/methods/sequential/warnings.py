"""Warnings. Each names its cause and its cure."""

from collections.abc import Iterator

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.methods.warnings import about_stop
from trackstop.app.schemas.replies import Notice
from trackstop.core.inference.diagnostics import looks_skewed
from trackstop.core.wording import listed

FEWEST_ALL_ONES = 5
FEWEST_HELD_BACK = 10


def warnings(ledger: Ledger) -> list[Notice]:
    found = (*_design(ledger), *_rewards(ledger), *_traffic(ledger), *about_stop(ledger))
    return [Notice(code=code, message=message) for code, message in found]


def _design(ledger: Ledger) -> Iterator[tuple[str, str]]:
    design, progress = ledger.design, ledger.progress
    if design.goal.treats_patients:
        yield (
            "no_patient_protection",
            "This design keeps sampling doses above the target, so it does not protect patients. "
            "For a trial in people, use the boin sampling rule.",
        )
    if progress.finding.tied and not (progress.stop and progress.stop.reason == "confident"):
        first, second = (design.names[arm] for arm in progress.finding.tied)
        yield (
            "leaders_tied",
            f"“{first}” and “{second}” look tied, and a tie may never be decided. Stop by hand, "
            f"or create the experiment {design.goal.tie_cure}.",
        )


def _rewards(ledger: Ledger) -> Iterator[tuple[str, str]]:
    design, progress, shape = ledger.design, ledger.progress, ledger.progress.shape
    if shape and looks_skewed(shape.rewards, shape.zeros, shape.squares, shape.cubes):
        yield (
            "skewed_rewards",
            "The rewards look skewed or mostly zero, which the gaussian guarantee does not "
            "cover. For revenue and the like, use the bounded family.",
        )
    unanswered = progress.assignments - ledger.observations
    if not design.window and unanswered > ledger.observations >= FEWEST_ALL_ONES:
        totals = ledger.totals()
        if ((totals.means == 1) & (totals.variances == 0) | (totals.counts == 0)).all():
            yield (
                "only_conversions",
                "Every reward is 1 and most assignments are unanswered, so all arms look perfect. "
                "Post 0 for visitors who do not convert, or create the experiment with a window.",
            )


def _traffic(ledger: Ledger) -> Iterator[tuple[str, str]]:
    design, progress = ledger.design, ledger.progress
    if progress.drifted:
        yield (
            "baseline_moved",
            "The rewards of all arms have moved over time, which can favour the arms sampled "
            "most at the time. The betting stopping rule stays valid when the baseline moves.",
        )
    if progress.misfits:
        rounds = [
            f"round {n} (“{design.names[arm]}”)" for n, arm in sorted(progress.misfits.items())
        ]
        yield (
            "sample_ratio_mismatch",
            f"The counts do not fit the published weights in {listed(rounds)}. Check that traffic "
            "is split by those weights and that no arm loses units; the guarantee depends on it.",
        )
    if progress.awaited and progress.stop is None:
        held = ledger.observations - int(ledger.rounds.all(ledger.store).totals.counts.sum())
        if held >= FEWEST_HELD_BACK and held > ledger.pending:
            yield (
                "evidence_held_back",
                f"{held:,} outcomes wait for the unanswered assignment {progress.awaited}. Post "
                "its reward or void it with a correction; a window avoids such gaps.",
            )
