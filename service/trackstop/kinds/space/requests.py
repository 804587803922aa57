"""The read that only a space has, and its own versions of a post and of an import."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from trackstop.experiments.commands.base import Applied
from trackstop.experiments.commands.records.admission import Admission
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.commands.records.repeats import CORRECT_IT
from trackstop.experiments.experiment.experiment import Experiment, PlaceArms
from trackstop.experiments.records.subject import Subject, observation_id
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.kinds.space.surrogate.surface import Axes, Surface
from trackstop.transfer.import_file import ImportFile


@dataclass
class ReadSurface:
    """Asks for the experiment's revision, and for work that draws its surface."""

    axes: Axes

    def apply(self, experiment: Experiment) -> tuple[int, Callable[[], Surface]]:
        raise ConflictError("no_surface", "Only an experiment with a space has a surface.")


class ObservePoints(Observe):
    def admission(self, experiment: Experiment) -> Admission:
        return _Evaluations(experiment)


class _Evaluations(Admission):
    """An evaluation fails once, and only while it has no reward. A later reward replaces that."""

    takes_failures = True

    def _repeats_values(self, item: NewObservation, subject: Subject) -> bool:
        if not item.failed:
            return super()._repeats_values(item, subject)
        self._check_not_void(subject)
        twins = self._by_subject.get(subject.number, ())
        if subject.reward is not None or any(each.reward is not None for each in twins):
            detail = f"The assignment {subject.assignment_id} has a reward. {CORRECT_IT}"
            raise ConflictError("reward_conflict", detail, "/failed")
        if is_repeat := bool(subject.failure or twins):
            self.repeated.append(observation_id(subject.failure) if subject.failure else None)
        return is_repeat


class ImportPoints(ImportFile):
    """The file's totals are keyed by its own points, which first become arms."""

    def apply(self, experiment: Experiment) -> Applied:
        contents = self.contents
        if contents.points and contents.totals and experiment.key == self.experiment_key:
            points = [contents.points[each] for each in contents.totals]
            arms = experiment.kind.handle(PlaceArms(points, ""))
            totals = dict(zip(arms, contents.totals.values(), strict=True))
            placed = (
                dict(zip(contents.totals, arms, strict=True)) if experiment.design.model else {}
            )
            shapes = {placed[n]: shape for n, shape in contents.shapes.items() if n in placed}
            self.contents = replace(contents, totals=totals, shapes=shapes, points=())
        return super().apply(experiment)
