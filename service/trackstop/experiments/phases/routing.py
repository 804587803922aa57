"""Passes each command to the phase that it is about. An experiment with one phase never gets here.

Whichever phase takes a record, the caller is told the current phase's decision, since that is the
one that a program acts on.
"""

from pydantic_core import from_json, to_json

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.commands.manage import Change, OpenRound, Reopen, StopByHand
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.phases.family import of_round, phase_is_over
from trackstop.experiments.phases.outcomes import ObserveInPhases
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.storage.rows import SummaryRow


def handle(experiment: Experiment, command: Command) -> Applied:
    if experiment.progress.phase.is_over:
        if isinstance(command, Assign | Change | OpenRound | Reopen | StopByHand):
            raise phase_is_over(experiment.row.id)
    elif isinstance(command, Observe):
        command = ObserveInPhases(**vars(command))
    elif (phase := _phase_for(experiment, command)) is not experiment:
        return _passed_on(experiment, phase, command)
    return experiment.kind.handle(command)


def _phase_for(current: Experiment, command: Command) -> Experiment:
    phases, subjects = [current, *reversed(current.earlier)], current.store.subjects
    if isinstance(command, Summarize):
        # Totals that are put again describe the same units, so a key stays in its phase.
        holder = next((p for p in phases if _has(p, "summary", command.key)), None)
        number = command.summary.round
        return holder or (current if number is None else of_round(current, number))
    if isinstance(command, Correct):
        assignment, name = command.correction.assignment_id, command.correction.observation_id
        for phase in phases:
            if subjects.by_assignment(phase.key, assignment or "") or (
                name and (subjects.by_observation(phase.key, name) or _has(phase, "import", name))
            ):
                return phase
    return current


def _has(phase: Experiment, kind: str, key: str) -> bool:
    return bool(phase.store.queries.latest(SummaryRow, phase.key, kind=kind, key=key))


def _passed_on(current: Experiment, phase: Experiment, command: Command) -> Applied:
    number = phase.progress.phase.number
    try:
        earlier_reply, effect = phase.kind.handle(command)
    except InvalidError as error:
        error.detail += f" in phase {number}, to which this belongs"
        if isinstance(command, Summarize):
            error.detail += ". Put the new phase's totals under new keys"
        raise
    phase.receive(effect)

    def reply() -> Reply:
        answer = earlier_reply()
        body = from_json(answer.body) | {"decision": current.decision, "earlier_phase": number}
        return answer._replace(body=to_json(body).decode())

    return Applied(reply)
