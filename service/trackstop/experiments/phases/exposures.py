"""Exposures for an experiment that has earlier phases. Each goes to the phase of its round."""

from collections import defaultdict
from collections.abc import Sequence

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.phases.family import of_round, same_draw
from trackstop.experiments.stream.exposures import Exposure, enrol


def enrol_in_phases(current: Experiment, exposures: Sequence[Exposure]) -> Effect:
    """An SDK goes on using an ended phase's document for a while. Those whom it draws are enrolled
    in that phase, so that a later one never takes them for newcomers."""
    phases = [*current.earlier, current]
    sent: defaultdict[Experiment, list[Exposure]] = defaultdict(list)
    for exposure in exposures:
        sent[of_round(current, exposure.round)].append(exposure)
    for phase in current.earlier:
        phase.receive(enrol(phase, sent[phase], same_draw(phase, phases)))
    return enrol(current, sent[current], current.progress.phase.kept)
