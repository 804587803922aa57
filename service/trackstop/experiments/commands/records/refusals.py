"""Keeping what was posted for an enrolled unit and did not count.

The sender gets an error, but whoever reads the decision does not see it. So the values are kept
beside the unit, and a claim must also pass as if they had counted.
"""

from dataclasses import replace
from zlib import crc32

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.aside import Aside
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.outcomes import NewCorrection, NewObservation

MOST_REFUSED = 100
"""The refused posts that are kept for one unit."""


def keep_refused(experiment: Experiment, subject: Subject, item: NewObservation) -> bool:
    """Keep a refused post beside its unit. Gives False if there was nothing new to keep."""
    design, aside = experiment.design, subject.aside or Aside()
    has, values = by_series(design, subject), by_series(design, item)
    for series in values.keys() & has.keys():
        # A measurement's first value counts by design. With no id, an equal value is a retry.
        measured = series > REWARD and not design.metrics[series - 1].adds_up
        if measured or (item.id is None and values[series] == has[series]):
            del values[series]
    mark = _mark(item, values)
    if not values or aside.refused.get(mark) == values or len(aside.refused) >= MOST_REFUSED:
        return False
    experiment.set_aside(subject, replace(aside, refused=aside.refused | {mark: values}))
    return True


def forget_refused(
    experiment: Experiment, subject: Subject, sent: NewObservation | NewCorrection
) -> None:
    """The caller has now sent the right values, so the refused ones are no longer in question."""
    aside, design = subject.aside, experiment.design
    if aside is None:
        return
    if isinstance(sent, NewObservation) and design.aggregate != "once":
        others = {mark: post for mark, post in aside.refused.items() if mark != _mark(sent, {})}
        experiment.set_aside(subject, replace(aside, refused=others))
    else:
        experiment.set_aside(subject, aside.without(set(by_series(design, sent))))


def by_series(design: Design, source: NewObservation | NewCorrection | Subject) -> dict[int, float]:
    values = source.reward, *((source.metrics or {}).get(each.name) for each in design.metrics)
    return {series: float(value) for series, value in enumerate(values) if value is not None}


def _mark(item: NewObservation, values: dict[int, float]) -> int:
    return crc32((item.id or repr(values)).encode())
