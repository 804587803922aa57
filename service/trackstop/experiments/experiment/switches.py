"""Units that were shown another arm than their own while their outcome was still to come."""

from collections.abc import Iterable
from dataclasses import replace

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import imposed, may_go_on, served_arm
from trackstop.experiments.records.aside import Aside


def note_switches(experiment: Experiment, visitors: Iterable[tuple[str | None, bool]]) -> bool:
    """A unit that sees another arm may owe its outcome to that one, if the experiment goes on.

    Each visitor is a unit that has just been shown an arm, and whether it is in the audience.
    """
    design, progress, noted = experiment.design, experiment.progress, False
    controls, stop = progress.controls, progress.stop
    if design.goal.treats_patients or not (may_go_on(progress) if stop else controls.used):
        return False
    for unit, in_audience in visitors:
        subject = experiment.store.subjects.by_unit(experiment.key, unit) if unit else None
        if subject is None:
            continue
        still_open = experiment.ledger.facts(subject).still_open
        if not (still_open or experiment.ledger.is_pending(subject)):
            continue
        arm = imposed(design, controls, subject, unit)
        if arm is None and stop is not None:
            served = served_arm(design, controls, experiment.decision, in_audience)
            arm = design.positions.get(served or "")
        if arm not in (None, subject.arm):
            aside = subject.aside or Aside()
            later = sorted(still_open.union(aside.switched_later))
            marked = replace(aside, switched=aside.switched or not still_open, switched_later=later)
            noted |= marked != aside
            experiment.set_aside(subject, marked)
    return noted
