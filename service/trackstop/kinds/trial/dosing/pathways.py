"""What the rules will do after each possible result of the coming cohorts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.cohorts import Course, Patient, Register
from trackstop.kinds.trial.dosing.history import Turn
from trackstop.kinds.trial.dosing.ladder import Ladder
from trackstop.kinds.trial.dosing.outcomes import Outcomes, possible_results
from trackstop.kinds.trial.dosing.protocol import ENDINGS, Ending, Protocol, Step
from trackstop.kinds.trial.dosing.replay import replay
from trackstop.kinds.trial.dosing.strays import Strays
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.reply import ReplyBody

MOST_PATHS = 2000
# Each result of the patients under way costs a replay of every cohort.
MOST_COHORTS_REPLAYED = 10_000


class TooManyPathsError(ValueError):
    def __init__(self) -> None:
        super().__init__("there are too many possible results to list")


class PathResult(ReplyBody):
    dose: str
    patients: int
    toxicities: int
    responses: int | None
    """Null for a design that does not weigh response."""
    both: int | None


class PathStep(ReplyBody):
    results: list[PathResult]
    """One cohort's. In the first step, those of everyone under way, for each cohort and dose."""
    next_dose: str | None
    stop: Ending | None
    """How the trial would end here."""
    selection: str | None
    """The dose that it would then select."""


class Pathway(ReplyBody):
    steps: list[PathStep]
    next_dose: str | None
    """After the last step."""


class _Point(NamedTuple):
    data: Outcomes
    step: Step
    strays: Strays


def pathways(protocol: Protocol, names: Sequence[str], course: Course, depth: int) -> list[Pathway]:
    """The first step finishes everyone who is awaited or may be enrolled now. Every patient is
    taken to complete follow-up before the next decision."""
    found = list(islice(_Paths(protocol, names).first(course, depth), MOST_PATHS + 1))
    if len(found) > MOST_PATHS:
        raise TooManyPathsError
    return [Pathway(steps=steps, next_dose=steps[-1].next_dose) for steps in found]


class _Paths:
    def __init__(self, protocol: Protocol, names: Sequence[str]) -> None:
        self.protocol, self.names, self.ladder = protocol, names, Ladder.whole(protocol)

    def first(self, course: Course, depth: int) -> Iterator[list[PathStep]]:
        turns: list[Turn] = []
        protocol, now = self.protocol, replay(self.protocol, course, turns)
        awaits = Register(protocol, course).awaits
        settled: list[Patient] = []
        newcomer = Patient(now.cohort, now.dose, now.dose, None, asked=True, started=course.now)
        groups: defaultdict[tuple[int, int], list[Patient]] = defaultdict(list)
        for patient in (*course.patients, *[newcomer] * now.room):
            (groups[patient.cohort, patient.given] if awaits(patient) else settled).append(patient)
        if now.ending or not groups:
            return
        most = min(MOST_PATHS, MOST_COHORTS_REPLAYED // (len(now.cohorts) + 1))
        ways = [self._endings_of(members, most) for members in groups.values()]
        if np.prod([float(len(each)) for each in ways]) > most:
            raise TooManyPathsError
        closed = {*course.closed, now.cohort} if now.room or now.open else course.closed
        for way in product(*ways):
            patients = [*settled, *(patient for members in way for patient in members)]
            after = replay(protocol, replace(course, patients=patients, closed=closed), turns)
            step = after.step or Step(*np.array([[after.dose], [after.ceiling], [0], [0]]))
            results = [self._result(members[0].given, _joint(members)) for members in way]
            yield from self._onward(results, _Point(after.data, step, after.strays), depth - 1)

    def _endings_of(self, members: list[Patient], most: int) -> list[list[Patient]]:
        """One list of finished patients for each result that agrees with what is known."""
        responses = (0, 1) if self.protocol.weighs_response else (0,)
        ways: dict[tuple[int, ...], list[Patient]] = {(): []}
        for patient in members:
            outcomes = product(
                (0, 1) if patient.toxicity is None else [patient.toxicity],
                responses if patient.response is None else [patient.response],
            )
            finished = [patient._replace(toxicity=y, response=e, known=np.inf) for y, e in outcomes]
            longer = ([*way, one] for way in ways.values() for one in finished)
            ways = {_order(_joint(way)): way for way in longer}
            if len(ways) > most:
                raise TooManyPathsError
        return [ways[key] for key in sorted(ways)]

    def _onward(
        self, results: list[PathResult], point: _Point, depth: int
    ) -> Iterator[list[PathStep]]:
        protocol, (data, step, strays) = self.protocol, point
        ending, dose, selection = ENDINGS[step.ending[0]], int(step.dose[0]), -1
        if ending and not step.selects_nothing[0]:
            selection = int(protocol.select(data, step.ceiling)[0])
        here = PathStep(
            results=results,
            next_dose=None if ending else self.names[dose],
            stop=ending,
            selection=None if selection < 0 else self.names[selection],
        )
        if ending or not depth:
            yield [here]
            return
        left, strays = protocol.max_patients - int(data.budgeted[0]), strays.after_cohort(dose)
        size = min(int(protocol.size(data.enrolled, step.dose)[0]), left)
        for joint in possible_results(size, responses=protocol.weighs_response):
            more = data.plus(dose, joint).cut_at(step.dose, 0 * step.dose)
            wanted = protocol.step(more, step.dose, step.ceiling, np.array([joint[1].sum() / size]))
            wanted, later = strays.applied(protocol, more, wanted, self.ladder.open_doses)
            following = _Point(more, self.ladder.without_skipping(more, wanted), later)
            for rest in self._onward([self._result(dose, joint)], following, depth - 1):
                yield [here, *rest]

    def _result(self, dose: int, joint: Array) -> PathResult:
        weighs = self.protocol.weighs_response
        return PathResult(
            dose=self.names[dose],
            patients=int(joint.sum()),
            toxicities=int(joint[1].sum()),
            responses=int(joint[:, 1].sum()) if weighs else None,
            both=int(joint[1, 1]) if weighs else None,
        )


def _joint(patients: Sequence[Patient]) -> Array:
    cells = [int(2 * (each.toxicity or 0) + (each.response or 0)) for each in patients]
    return np.bincount(cells, minlength=4).reshape(2, 2)


def _order(joint: Array) -> tuple[int, ...]:
    return int(joint[1].sum()), int(joint[:, 1].sum()), int(joint[1, 1])
