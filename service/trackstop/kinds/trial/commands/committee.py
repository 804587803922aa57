"""A safety committee's decisions: amending the doses, choosing one, and starting an expansion."""

from dataclasses import dataclass

from trackstop.design.arms import Arm
from trackstop.experiments.commands.base import Applied, Reply, Stage
from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.requests import StopRequest
from trackstop.kinds.trial.commands.admission import awaiting, check_room
from trackstop.kinds.trial.commands.base import TrialCommand
from trackstop.kinds.trial.dosing.amounts import check_rising
from trackstop.kinds.trial.dosing.base import MOST_DOSES
from trackstop.kinds.trial.running import verdict
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.schemas import NewAmendment, NewDose, NewStage
from trackstop.stats.wording import counted, quoted


@dataclass
class AmendDoses(TrialCommand):
    """A trial that the rules had ended goes on if an added dose gives it somewhere to go."""

    amendment: NewAmendment

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        new, closed, reason = (
            self.amendment.add_dose,
            self.amendment.close_dose,
            self.amendment.reason,
        )
        place = None if new is None else self._place(experiment, roster, new)
        with_higher = closed is not None and self._closes_higher(experiment, roster, closed, place)
        first, changes = roster.new_cohort(), []
        if new is not None:
            dose = Arm(name=new.name, payload=new.payload, amount=new.amount).model_dump()
            roster.record(
                "add_dose",
                self.author,
                value=first,
                note=reason,
                detail={"dose": dose, "after": new.after},
            )
            changes.append(
                f"Added “{new.name}” "
                + (f"above “{new.after}”." if new.after else "as the lowest dose.")
            )
        if closed is not None:
            detail = {"dose": closed, "with_higher": with_higher}
            roster.record("close_dose", self.author, value=first, note=reason, detail=detail)
            changes.append(f"Closed “{closed}”" + (" and all above it." if with_higher else "."))
        stop = experiment.progress.stop
        if new is not None and roster.committee is None:
            roster.resume()
            if stop is not None and stop.reason != "manual" and verdict.would_go_on(roster):
                experiment.progress.stop = None
        experiment.record("amend", self.author, " ".join([*changes, reason]))
        return _status(experiment)

    def _place(self, experiment: Experiment, roster: Roster, new: NewDose) -> int:
        doses = roster.doses
        if roster.stages:
            detail = "The escalation is over, so it takes no new dose."
            raise ConflictError("experiment_stopped", detail, "/add_dose")
        if new.name in doses.names:
            raise ConflictError(
                "dose_exists", f"The trial has the dose {new.name!r}.", "/add_dose/name"
            )
        if len(doses.names) >= MOST_DOSES:
            raise InvalidError(
                "invalid_amendment", f"a trial has at most {MOST_DOSES} doses", "/add_dose"
            )
        level = (
            0 if new.after is None else 1 + _level(experiment, roster, new.after, "/add_dose/after")
        )
        arms = [experiment.design.arms[arm] for arm in doses.arms]
        try:
            # Only pairs with the new dose are checked, since a stored trial's own may not rise.
            for pair in (
                *((each, new) for each in arms[:level]),
                *((new, each) for each in arms[level:]),
            ):
                check_rising([each.name for each in pair], [each.amount for each in pair])
            roster.protocol.with_dose(level)
        except ValueError as error:
            raise InvalidError("invalid_amendment", str(error), "/add_dose") from None
        return level

    def _closes_higher(
        self, experiment: Experiment, roster: Roster, name: str, added: int | None
    ) -> bool:
        """A trial never climbs past a closed dose, but one that it has left below closes alone."""
        level, doses = _level(experiment, roster, name, "/close_dose"), roster.doses
        if doses.is_closed(level):
            raise ConflictError("dose_closed", f"{name!r} is closed already.", "/close_dose")
        standing, expansion = roster.standing, roster.expansion
        stands_at = (
            max(expansion.open, default=0)
            if expansion
            else min(standing.current or 0, standing.dose)
        )
        has_lower = not all(verdict.ruled_out(roster)[:level]) or (
            added is not None and added <= level
        )
        if level >= stands_at and not has_lower:
            detail = (
                f"Closing {name!r} and all above it would leave no dose. Stop the trial, or add "
                "a lower dose."
            )
            raise ConflictError("no_dose_left", detail, "/close_dose")
        return level >= stands_at


@dataclass
class StopOnDose(TrialCommand):
    """Ends the trial, unless it has ended, and records the committee's dose."""

    request: StopRequest

    @property
    def stage(self) -> Stage:
        return Stage.STEER

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        name, note = self.request.selected or "", self.request.note
        if self.request.serve is not None:
            raise InvalidError("cannot_control", "a dose goes only to someone enrolled", "/serve")
        _check_usable(experiment, roster, name, "/selected")
        own = roster.doses.name_at(verdict.selection(roster))
        roster.record(
            "committee", self.author, note=note, detail={"selected": name, "design_selection": own}
        )
        if (stop := experiment.progress.stop) is None:
            experiment.stop("manual", author=self.author, note=note)
        else:
            stop.withdrawn = stop.contradicted = False
            experiment.record(
                "amend", self.author, f"The committee chose “{name}”. {note or ''}".strip()
            )
        return Applied(lambda: Reply.of(experiment.decision))


@dataclass
class StartStage(TrialCommand):
    plan: NewStage

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        plan, progress = self.plan, experiment.progress
        if progress.stop is None:
            detail = "An expansion follows the end of the stage before it. Stop the trial first."
            raise ConflictError("trial_running", detail)
        if roster.pending():
            raise awaiting(roster, "An expansion cannot start while these outcomes are awaited")
        for position, name in enumerate(plan.arms):
            _check_usable(experiment, roster, name, f"/arms/{position}")
        check_room(roster, plan.patients)
        facts = plan.model_dump(exclude={"reason"})
        facts["toxicity_stop"]["limit"] = plan.toxicity_stop.limit or roster.protocol.target
        # Not even a voided patient of the escalation may share the stage's cohort.
        cohort = 1 + max([*roster.cohorts, *roster.marks])
        roster.record("stage", self.author, cohort=cohort, note=plan.reason, detail=facts)
        progress.stop, progress.paused = None, False
        started = (
            f"Started an expansion of {counted(plan.patients, 'patient')} at {quoted(plan.arms)}."
        )
        experiment.record("amend", self.author, f"{started} {plan.reason}")
        return _status(experiment)


def _level(experiment: Experiment, roster: Roster, name: str, pointer: str) -> int:
    return roster.doses.levels[experiment.position(name, pointer)]


def _check_usable(experiment: Experiment, roster: Roster, name: str, pointer: str) -> None:
    """A committee may differ from the design, but not go beyond what the trial has shown safe."""
    level, standing = _level(experiment, roster, name, pointer), roster.standing
    ceiling = min(verdict.ceiling(roster), standing.selection_ceiling(roster.protocol))
    if level >= ceiling or verdict.ruled_out(roster)[level]:
        raise ConflictError("dose_ruled_out", f"{name!r} has been eliminated or closed.", pointer)
    if not any(verdict.tried(roster)[level:ceiling]):
        detail = f"No patient has an outcome at {name!r}, or at a higher dose that is still open."
        raise ConflictError("dose_untried", detail, pointer)


def _status(experiment: Experiment) -> Applied:
    return Applied(
        lambda: Reply.of(status.of_experiment(experiment), created=True), Effect.OUTCOMES
    )
