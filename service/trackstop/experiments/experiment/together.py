"""The steps that a transaction takes once for all its experiments, so kinds can share them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Kind
from trackstop.experiments.ledger.effect import Effect


def look(effects: Mapping[Experiment, Effect]) -> None:
    """Take one look at each experiment whose data have changed, or review its stop."""
    due = [each for each, effect in effects.items() if effect >= Effect.OUTCOMES]
    running = [each for each in due if each.progress.stop is None]
    for experiment in due:
        if experiment.progress.stop is not None:
            experiment.kind.review(effects[experiment])
            experiment.looked(effects[experiment], None)
    for kind, group in _by_kind(running).items():
        reasons = kind.look_at([each.kind for each in group])
        for experiment, reason in zip(group, reasons, strict=True):
            experiment.looked(effects[experiment], reason)


def enrol(experiments: Iterable[Experiment]) -> None:
    """Give everyone who has asked an arm."""
    for kind, group in _by_kind(each for each in experiments if each.enrolment.asks).items():
        choices = kind.choose_for({each.kind: len(each.enrolment.asks) for each in group})
        for experiment, choice in zip(group, choices, strict=True):
            experiment.enrolment.admit(*choice)


def _by_kind(experiments: Iterable[Experiment]) -> dict[type[Kind], list[Experiment]]:
    groups: defaultdict[type[Kind], list[Experiment]] = defaultdict(list)
    for experiment in experiments:
        groups[type(experiment.kind)].append(experiment)
    return groups
