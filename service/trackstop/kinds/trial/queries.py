"""Reading a dose trial's patients, and where its next results would lead."""

from dataclasses import dataclass

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.trial.commands.base import TrialRequest
from trackstop.kinds.trial.dosing import pathways as paths
from trackstop.kinds.trial.running.patients import patients
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.schemas import Pathways, Patients


class ListPatients(TrialRequest[Patients]):
    def run(self, experiment: Experiment, roster: Roster) -> Patients:
        return Patients(items=patients(roster))


@dataclass
class ListPathways(TrialRequest[Pathways]):
    cohorts: int

    def run(self, experiment: Experiment, roster: Roster) -> Pathways:
        if experiment.progress.stop is not None or roster.stages:
            return Pathways(items=[])
        names = roster.doses.names
        try:
            listed = paths.pathways(roster.protocol, names, roster.course(), self.cohorts)
        except paths.TooManyPathsError as error:
            detail = f"{error}: ask for fewer cohorts, or wait until fewer outcomes are pending"
            raise InvalidError("too_many_pathways", detail, "/cohorts") from None
        return Pathways(items=listed)
