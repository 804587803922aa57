"""The read that only a space has, and its own version of an import."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from trackstop.experiments.commands.base import Applied
from trackstop.experiments.experiment.experiment import Experiment, PlaceArms
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.kinds.space.surrogate.surface import Axes, Surface
from trackstop.transfer.import_file import ImportFile


@dataclass
class ReadSurface:
    """Asks for the experiment's revision, and for work that draws its surface."""

    axes: Axes

    def apply(self, experiment: Experiment) -> tuple[int, Callable[[], Surface]]:
        raise ConflictError("no_surface", "Only an experiment with a space has a surface.")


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
