"""Telling a post that has counted already from a new one, and from one that contradicts it."""

from collections.abc import Sequence
from typing import TypeAlias

from trackstop.experiments.records.subject import Post, Subject, values_of
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.faults import escaped
from trackstop.experiments.schemas.outcomes import NewObservation

CORRECT_IT = "To change it, post a correction to /corrections."
ADD_THEM_UP = 'Repeat orders and refunds need a window with "aggregate": "sum".'

Values: TypeAlias = dict[str | None, float]
"""Metrics by name, and the reward under None."""


def values_in(source: NewObservation | Subject | Post) -> Values:
    metrics = source.metrics or {}
    named: Values = dict((values_of(metrics) if isinstance(metrics, str) else metrics).items())
    return named if source.reward is None else {None: source.reward} | named


def news_in(item: NewObservation, subject: Subject, twins: Sequence[NewObservation]) -> Values:
    """What the item says beyond the subject's records, and the request's earlier items about it."""
    told = [values_in(subject), *map(values_in, subject.posts), *map(values_in, twins)]
    given = values_in(item).items()
    return {key: value for key, value in given if all(each.get(key) != value for each in told)}


def conflict(
    news: Values, subject: Subject, twins: Sequence[NewObservation]
) -> ConflictError | None:
    """The error for new values that contradict those which the unit has, if any do."""
    sources: list[NewObservation | Subject] = [subject, *twins]
    for source in sources:
        for name, value in values_in(source).items():
            if name not in news:
                continue
            has = f"The assignment {subject.assignment_id} has the"
            if name is not None:
                detail = f"{has} value {value:.15g} of {name!r}. {CORRECT_IT}"
                return ConflictError("metric_conflict", detail, f"/metrics/{escaped(name)}")
            detail = f"{has} reward {value:.15g}. {CORRECT_IT}"
            return ConflictError("reward_conflict", detail, "/reward")
    return None
