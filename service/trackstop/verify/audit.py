"""The parts of verifying and rebuilding that only an experiment's own kind can do."""

from dataclasses import dataclass

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.storage.rows import StateRow


@dataclass
class Audit:
    """Asks how a stored state differs from the records, once its totals are known to agree."""

    state: StateRow

    def apply(self, experiment: Experiment) -> list[str]:
        return []


class Inherit:
    """Tells a kind that its table has just been rebuilt from an earlier release's records."""

    def apply(self, experiment: Experiment) -> None:
        return None
