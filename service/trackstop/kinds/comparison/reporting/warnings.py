"""Warnings. Each names its cause and its cure."""

from collections.abc import Iterator

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.replies import Notice
from trackstop.experiments.warnings import LOSSES, REPEATED_EVENTS, about_stop
from trackstop.kinds.comparison.sending import voided_most
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.wording import listed, quoted

FEWEST_HELD_BACK = 10
FEWEST_WITHOUT_METRIC = 100

_POST_ZEROS = "Post 0 for visitors who do not convert, or create the experiment with a window"
# Each doubt's cause, and its cure.
DOUBTS = {
    **{Doubt.named([code]): texts for code, texts in LOSSES.items()},
    Doubt.BASELINE_MOVED: (
        "The rewards of all arms have moved over time, which the proof does not allow",
        "The betting stopping rule stays proven when the baseline moves",
    ),
    Doubt.SAMPLE_RATIO_MISMATCH: (
        "The counts do not fit the published weights",
        "Check that traffic is split by those weights and that no arm loses units",
    ),
    Doubt.SKEWED_REWARDS: (
        "The rewards look skewed or mostly zero, which the gaussian proof does not cover",
        "For revenue and the like, use the numeric family, or bounded for a proof",
    ),
    Doubt.EXCESS_VARIANCE: (
        "The rewards vary more than their family, or the declared sd, allows",
        "Correct any mistyped reward, or use the numeric family, or bounded for a proof",
    ),
    Doubt.LATE_OUTCOMES: (
        "Some arms' outcomes arrive later than others', so recent traffic is no fair comparison",
        "An experiment with a window waits equally long for every arm",
    ),
    Doubt.ONLY_CONVERSIONS: (
        "Every reward is the same, as when only conversions are posted, so all arms look alike",
        _POST_ZEROS,
    ),
    Doubt.UNEQUAL_RESPONSE: (
        "The arms have unequal shares of their assignments answered, as when only purchases are "
        "posted or one arm's outcomes are late",
        f"{_POST_ZEROS}. If the outcomes are only on their way, post no zeros: this ends when "
        "they come",
    ),
    Doubt.ROUNDED_MEANS: (
        "The means were sent with too few digits to tell the arms apart",
        "Put the summaries again with sum in place of mean",
    ),
    Doubt.OUTCOMES_NOT_FINAL: (
        "Outcomes that were sent as final have changed since, with no new units to explain it",
        'Put totals to date with "final": false, and give single rewards a window. To mend a '
        "mistaken summary, put its key with counts of 0 and then with the right totals",
    ),
    Doubt.ARMS_NEVER_TOGETHER: (
        "The baseline has moved, and no summary or file holds both arms for the same period",
        "Put all arms of each period under one key",
    ),
    Doubt.REPEATED_EVENTS: REPEATED_EVENTS,
    Doubt.UNITS_SWITCHED: (
        "Many units were served another arm than their own before their outcome had counted",
        "Clone the experiment to start afresh",
    ),
    Doubt.RUNNING_TOTALS: (
        "Each new key or file is larger by about the first one, as when running totals are sent "
        "under a new name each day and so count again",
        "Keep running totals under one key, and empty the other keys or void the earlier imports",
    ),
    Doubt.METRIC_NEVER_POSTED: (
        "No value has been posted for one arm or for all, so it would be judged on its defaults",
        "Check that every arm sends it. If an arm has had nothing to send, post a 0 for one unit",
    ),
    Doubt.METRIC_OVERCOUNTED: (
        "It counts more units than its arm has had, as when some count twice",
        "Check its counts against the reward's. Under a window, post it by unit and not as totals",
    ),
    Doubt.COVARIATE_IMBALANCE: (
        "The arms differ in the covariate, as when it is measured after the assignment, so it is "
        "left out",
        "Send a number that was known before the assignment",
    ),
}
_MEASURE_ALL = "Find out why values are missing, and send the real ones. Post no zeros for them"
# A 0 in place of a missing latency would be the best value of all.
_OF_MEASUREMENTS = {
    Doubt.UNEQUAL_RESPONSE: ("The arms have it for unequal shares of their units", _MEASURE_ALL),
    Doubt.LATE_OUTCOMES: ("It is missing or late more often in some arms", _MEASURE_ALL),
    Doubt.METRIC_NEVER_POSTED: ("No value has been posted for one arm or for all", _MEASURE_ALL),
}


def warnings(ledger: Ledger) -> list[Notice]:
    found = (
        *_design(ledger),
        *_doubts(ledger),
        *_metrics(ledger),
        *_traffic(ledger),
        *about_stop(ledger),
    )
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


def _traffic(ledger: Ledger) -> Iterator[tuple[str, str]]:
    progress = ledger.progress
    if progress.awaited and progress.stop is None:
        held = ledger.observations - int(ledger.rounds.all(ledger.store).totals.counts.sum())
        if held >= FEWEST_HELD_BACK and held > ledger.pending:
            yield (
                "evidence_held_back",
                f"{held:,} outcomes wait for the unanswered assignment {progress.awaited}. Post "
                "its reward or void it with a correction; a window avoids such gaps.",
            )


def _doubts(ledger: Ledger) -> Iterator[tuple[str, str]]:
    for code in ledger.progress.doubts:
        if (doubt := Doubt.named([code])) in DOUBTS:
            cause, cure = DOUBTS[doubt]
            where = _where_split_fails(ledger) if doubt == Doubt.SAMPLE_RATIO_MISMATCH else ""
            yield code, f"{cause}{where}. {cure}."


def _metrics(ledger: Ledger) -> Iterator[tuple[str, str]]:
    progress = ledger.progress
    measurements = {each.name for each in ledger.design.metrics if each.default_reward is None}
    for name, codes in progress.metric_doubts.items():
        texts = DOUBTS | _OF_MEASUREMENTS if name in measurements else DOUBTS
        for code in codes:
            if (doubt := Doubt.named([code])) in texts and code not in progress.doubts:
                yield code, "For the metric “{}”: {}. {}.".format(name, *texts[doubt])
    silent = [
        metric.name
        for series, metric in enumerate(ledger.design.metrics, 1)
        if metric.margin is not None and series not in progress.sending.posted
    ]
    if silent and ledger.observations >= FEWEST_WITHOUT_METRIC and not ledger.design.window:
        yield (
            "metric_never_posted",
            f"No value has been posted for the guardrail {quoted(silent)}. Check that it is being "
            "sent, in an observation's or a summary's metrics.",
        )


def _where_split_fails(ledger: Ledger) -> str:
    names, misfits = ledger.design.names, sorted(ledger.progress.misfits.items())
    places = [f"round {number} (“{names[arm]}”)" for number, arm in misfits]
    if (arm := voided_most(ledger)) is not None:
        places.append(f"the voided assignments (“{names[arm]}”)")
    return f" in {listed(places)}" if places else ""
