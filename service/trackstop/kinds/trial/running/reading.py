"""A trial's doses, cohorts and stages as callers read them."""

from collections import Counter

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.replies import ArmStatus, ExperimentStatus, known
from trackstop.kinds.trial.dosing.cohorts import Register
from trackstop.kinds.trial.dosing.conduct import all_rules
from trackstop.kinds.trial.dosing.estimates import chance_above, exact_interval
from trackstop.kinds.trial.dosing.rules.crm import CrmProtocol
from trackstop.kinds.trial.replies import (
    CohortPart,
    CohortStatus,
    CommitteeChoice,
    DoseStatus,
    StageDose,
    StageStatus,
    TrialStatus,
)
from trackstop.kinds.trial.running import verdict
from trackstop.kinds.trial.running.events import detail_of
from trackstop.kinds.trial.running.expansion import Expansion
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.running.wording import sentinel_until


def describe(roster: Roster, status: ExperimentStatus) -> None:
    status.arms = [status.arms[arm] for arm in roster.doses.arms]
    _describe_arms(roster, status.arms)
    status.cohorts, status.trial = cohorts(roster), trial(roster)
    if roster.protocol != roster.planned.protocol:
        status.design = _amended_design(roster)


def _amended_design(roster: Roster) -> Design:
    """With today's doses in their order, and today's budget."""
    fields, protocol = roster.planned.model_dump(), roster.protocol
    if protocol.max_patients != roster.planned.protocol.max_patients:
        fields["max_observations"] = protocol.max_patients
    if protocol.doses > len(roster.planned.arms):
        fields["arms"] = [roster.ledger.design.arms[arm] for arm in roster.doses.arms]
        if isinstance(protocol, CrmProtocol):
            fields["sampling"] |= {"skeleton": protocol.skeleton, "guess": None, "half_width": None}
    return Design.model_validate(fields)


def _describe_arms(roster: Roster, arms: list[ArmStatus]) -> None:
    """The estimates are the escalation's. The intervals are of all patients, as the means are."""
    data, expansion = roster.standing.data, roster.expansion
    counts = np.array([(arm.observations, arm.sum) for arm in arms]).T
    low, high = exact_interval(counts[0], counts[1], roster.planned.delta)
    rates, given = roster.protocol.estimates(data)[0], [verdict.next_dose(roster)]
    if expansion and verdict.places(roster) and roster.ledger.progress.stop is None:
        given = [*expansion.open]
    for dose, (arm, is_out) in enumerate(zip(arms, verdict.ruled_out(roster), strict=True)):
        arm.low, arm.high, arm.estimate = known(low[dose]), known(high[dose]), known(rates[dose])
        arm.weight, arm.eliminated = (dose in given) / len(given), is_out


def cohorts(roster: Roster) -> list[CohortStatus]:
    names = roster.doses.names
    return [
        CohortStatus(
            **cohort._asdict()
            | {
                "dose": names[cohort.dose],
                "next_dose": None if cohort.next_dose is None else names[cohort.next_dose],
                "other_doses": _other_doses(roster, cohort.number, cohort.dose),
            }
        )
        for cohort in roster.standing.cohorts
    ]


def _other_doses(roster: Roster, cohort: int, usual: int) -> list[CohortPart]:
    rewards: dict[int, list[float | None]] = {}
    for subject in roster.members(cohort):
        if (level := roster.level(subject)) != usual:
            rewards.setdefault(level, []).append(subject.reward)
    return [
        CohortPart(
            dose=roster.doses.names[level],
            patients=len(each),
            toxicities=each.count(1),
            pending=each.count(None),
        )
        for level, each in sorted(rewards.items())
    ]


def trial(roster: Roster) -> TrialStatus:
    progress = roster.ledger.progress
    enrols = not (progress.stop or progress.paused)
    escalates = enrols and not roster.stages
    standing, protocol, names = roster.standing, roster.protocol, roster.doses.names
    figures, futile = protocol.figures(standing.data), protocol.futile(standing.data)[0]
    if protocol.weighs_response:
        figures["responses"] = standing.data.responses
    elif roster.responses:
        figures["responses"] = Register(protocol, roster.course()).responses()
    return TrialStatus(
        budget=protocol.max_patients,
        planned_budget=roster.planned.protocol.max_patients,
        enrolled=sum(1 for _ in roster.enrolled()),
        places=verdict.places(roster) if enrols else 0,
        open_cohort=None if roster.stages else standing.open,
        suspended=standing.step is not None and bool(standing.step.waits[0]),
        model=protocol.fit(standing.data),
        doses=[
            DoseStatus(
                name=name,
                futile=bool(futile[dose]),
                closed=roster.doses.is_closed(dose),
                **{figure: known(values[0, dose]) for figure, values in figures.items()},
            )
            for dose, name in enumerate(names)
        ],
        rules=all_rules(protocol, names),
        needs_review=escalates and standing.needs_review,
        sentinel_until=sentinel_until(roster) if escalates else None,
        backfill_dose=roster.doses.name_at(standing.backfill_dose) if escalates else None,
        committee=_committee(roster),
        stages=[_stage(roster, each) for each in roster.expansions],
    )


def _committee(roster: Roster) -> CommitteeChoice | None:
    if (row := roster.committee) is None:
        return None
    return CommitteeChoice(
        **detail_of(row), author=row.author, reason=row.note, at=as_datetime(row.at)
    )


def _stage(roster: Roster, expansion: Expansion) -> StageStatus:
    names, row = roster.doses.names, expansion.row
    doses = sorted({*expansion.doses, *(patient.given for patient in expansion.patients)})
    cells = Counter((roster.strata.get(each.number), each.given) for each in expansion.patients)
    return StageStatus(
        kind=detail_of(row)["kind"],
        cohort=expansion.cohort,
        patients=expansion.size,
        enrolled=len(expansion.patients),
        strata={
            name: {names[dose]: cells[name, dose] for dose in doses} for name in expansion.strata
        },
        toxicity_stop=expansion.rule,
        doses=[_stage_dose(roster, expansion, dose) for dose in doses],
        author=row.author,
        reason=row.note,
        started_at=as_datetime(row.at),
    )


def _stage_dose(roster: Roster, expansion: Expansion, dose: int) -> StageDose:
    (toxic, evaluated), (responded, assessed) = (
        expansion.toxicities(dose),
        expansion.responses(dose),
    )
    events, sizes = np.array([toxic, responded]), np.array([evaluated, assessed])
    low, high = exact_interval(sizes, events, roster.planned.delta)
    treated = sum(patient.given == dose for patient in expansion.patients)
    chance = float(chance_above(expansion.rule["limit"], events, sizes)[0])
    return StageDose(
        name=roster.doses.names[dose],
        patients=treated,
        pending=treated - evaluated,
        toxicities=toxic,
        toxicity_rate=toxic / evaluated if evaluated else None,
        toxicity_low=known(low[0]),
        toxicity_high=known(high[0]),
        chance_too_toxic=chance if evaluated else None,
        assessed=assessed,
        responses=responded,
        response_rate=responded / assessed if assessed else None,
        response_low=known(low[1]),
        response_high=known(high[1]),
        failed=dose in expansion.failed,
        open=dose in expansion.open,
    )
