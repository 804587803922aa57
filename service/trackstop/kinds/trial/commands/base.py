"""What the commands and reads that only a trial takes have in common."""

from abc import ABC, abstractmethod
from typing import Generic

from trackstop.experiments.commands.base import Applied, Command
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Answer
from trackstop.experiments.schemas.errors import not_a_trial
from trackstop.kinds.trial.running.roster import Roster


class TrialRequest(ABC, Generic[Answer]):
    """A trial calls `run`. Every other kind of experiment calls `apply`, which refuses."""

    def apply(self, experiment: Experiment) -> Answer:
        raise not_a_trial()

    @abstractmethod
    def run(self, experiment: Experiment, roster: Roster) -> Answer: ...


class TrialCommand(TrialRequest[Applied], Command):
    pass
