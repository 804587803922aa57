"""Warnings. Each names its cause and its cure, and lists the answers that would settle it."""

from collections.abc import Iterator

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.schemas.replies import Fix, Notice
from trackstop.kinds.comparison import crossing
from trackstop.kinds.comparison.checks import answered, baseline, family, reversal, split
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.readings import missing, refused
from trackstop.kinds.comparison.readings.questions import QUESTIONS
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Source

# Those that can hold a stop come first, since the summary quotes the first warning.
CONCERNS = (
    split.CONCERN,
    *{each.concern.doubt: each.concern for each in QUESTIONS if each.concern}.values(),
    missing.CONCERN,
    answered.CONCERN,
    reversal.CONCERN,
    baseline.CONCERN,
    family.SKEWED,
    family.VARIED,
)


def warnings(judges: list[Judge], doubts: list[Doubt]) -> list[Notice]:
    """One for each doubt of the reward, and one for each further doubt of a guardrail."""
    design, found = judges[0].design, []
    for concern in CONCERNS:
        for place, name in enumerate([None, *design.guardrails]):
            if concern.doubt in doubts[place] and not (name and concern.doubt in doubts[0]):
                answers = _answers(concern, design, judges[place], name)
                cause, cure = concern.cause, concern.cure
                if concern is split.CONCERN:
                    where = split.misfit(design, judges[0].table)
                    cause += f", in {where}"
                    cure = split.CURE_FOR_EXPOSURES if where == split.EXPOSURES else cure
                if concern is missing.CONCERN and _adds_amounts_of_events(design, name):
                    cure = missing.CURE_FOR_AMOUNTS
                if name is not None:
                    cause = f"For the metric “{name}”: {cause[0].lower()}{cause[1:]}"
                fixes = [Fix(label=label, patch=patch) for label, patch in answers]
                found.append(
                    Notice(
                        code=concern.doubt.codes[0],
                        message=f"{cause}. {cure}.",
                        fixes=fixes,
                    )
                )
    return sorted(found, key=lambda notice: notice.code in design.accept)


def about_design(design: Design, progress: Progress) -> Iterator[Notice]:
    if design.goal.treats_patients:
        yield Notice(
            code="no_patient_protection",
            message="This design keeps sampling doses above the target, so it does not protect "
            "patients. For a trial in people, use the boin sampling rule.",
        )
    yield from crossing.warnings(progress)
    if progress.finding.tied and not (progress.stop and progress.stop.reason == "confident"):
        first, second = (design.names[arm] for arm in progress.finding.tied)
        yield Notice(
            code="leaders_tied",
            message=f"“{first}” and “{second}” look tied, and a tie may never be decided. Stop by "
            f"hand, or create the experiment {design.goal.tie_cure}.",
        )


def _answers(
    concern: Concern, design: Design, judge: Judge, metric: str | None
) -> Iterator[Answer]:
    """Those that this experiment can take, and that its data have not refuted."""
    if concern.doubt & design.accepted:
        return
    for answer in concern.answers:
        if answer is missing.WINDOW and not _takes_window(design, judge, metric):
            continue
        if answer is missing.SKIP and (judge.design.missing or judge.answered_unequally[0]):
            continue
        yield answer
    if _rests_on_lost_outcomes(concern, judge):
        yield refused.RESENT
    if concern.acceptance is not None:
        yield Answer(concern.acceptance, {"accept": [*design.accept, *concern.doubt.codes]})


def _adds_amounts_of_events(design: Design, metric: str | None) -> bool:
    series = [None, *(each.name for each in design.metrics)].index(metric)
    families = (design.streamed.get(part) for part in design.ratios.get(series, [series]))
    return any(family and family.value for family in families)


def _rests_on_lost_outcomes(concern: Concern, judge: Judge) -> bool:
    """Whether outcomes by arm were refused in the way that this question asks about."""
    rounds, measure = judge.table.rounds, judge.measure
    by_arm = rounds.source == Source.BY_ARM
    if concern is missing.CONCERN:
        return bool((rounds.units > judge.table.measures[0].cells.counts)[by_arm].any())
    if concern is refused.CONCERN and measure.as_posted is not None:
        return bool((measure.as_posted.counts > measure.cells.counts)[by_arm].any())
    return False


def _takes_window(design: Design, judge: Judge, metric: str | None) -> bool:
    """Whether a window could be added now, and would give the missing units a 0."""
    origins, defaults = judge.table.origins, {m.name: m.default_reward for m in design.metrics}
    if design.window or not design.goal.serves_outsiders:
        return False
    if origins is None or origins.answered.any():
        return False
    try:
        design.reward.check(0)
    except ValueError:
        return False
    return judge.lacks_assigned_outcomes and (metric is None or defaults[metric] == 0)
