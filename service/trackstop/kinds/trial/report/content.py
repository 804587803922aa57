"""What the sheet for a dose-escalation meeting says."""

from collections.abc import Iterator
from contextlib import suppress

from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.replies import ExperimentStatus
from trackstop.kinds.trial.dosing.pathways import PathStep
from trackstop.kinds.trial.notice import NOTICE
from trackstop.kinds.trial.queries import ListPathways
from trackstop.kinds.trial.replies import StageStatus
from trackstop.kinds.trial.running import warnings
from trackstop.kinds.trial.running.events import detail_of
from trackstop.kinds.trial.running.patients import patients
from trackstop.kinds.trial.running.roster import Roster
from trackstop.report.charts import Span, ranges
from trackstop.report.formats import Report, Section
from trackstop.report.frame import as_of, title_of
from trackstop.storage.rows import TrialEventRow

# The pathways look two cohorts ahead if that takes no more rows than this, and otherwise one.
MOST_PATHWAYS = 20
_BLANK = "–"


def report(experiment: Experiment, roster: Roster) -> Report:
    found, protocol = status.of_experiment(experiment), roster.protocol
    subtitle = (
        f"{protocol.title}, target {100 * protocol.target:g}%, cohorts of {protocol.cohort_size}, "
        f"up to {protocol.max_patients} patients. {as_of(experiment)}"
    )
    decision = found.decision
    notices = [each.message for each in decision.warnings if each.code != "protocol_deviation"]
    departures = [f"{text[0].upper()}{text[1:]}." for text in warnings.deviations(roster)]
    sections = [
        Section("Decision", [decision.summary]),
        Section("Warnings", notices, tone="warning"),
        _doses(roster, found),
        *map(_stage, found.trial.stages if found.trial else ()),
        _pathways(experiment, roster),
        Section("Deviations", [*(departures or ["None are on the record."]), *_notes(roster)]),
        Section("Amendments and reviews", list(_amendments(roster))),
        _patients(roster),
        Section("What was assumed", points=decision.assumes),
    ]
    return Report(title_of(found), subtitle, sections, NOTICE)


def _percent(rate: float | None, low: float | None = None, high: float | None = None) -> str:
    if rate is None:
        return _BLANK
    return f"{rate:.0%}" + ("" if low is None or high is None else f" ({low:.0%} to {high:.0%})")


def _doses(roster: Roster, found: ExperimentStatus) -> Section:
    interval = f"Rate ({100 * (1 - found.design.delta):g}% interval)"
    rows = [["Dose", "Evaluated", "Pending", "Toxicities", interval, "Design's estimate", "Status"]]
    decision = found.decision
    for level, arm in enumerate(found.arms):
        labels = {
            "closed" if roster.doses.is_closed(level) else "ruled out": arm.eliminated,
            "next": arm.name == decision.next_dose,
            "recommended": decision.stop and arm.name == decision.recommendation,
        }
        counts = (f"{count:.0f}" for count in (arm.observations, arm.pending, arm.sum))
        state = ", ".join(label for label, applies in labels.items() if applies)
        rows.append(
            [
                arm.name,
                *counts,
                _percent(arm.mean, arm.low, arm.high),
                _percent(arm.estimate),
                state,
            ]
        )
    chosen = decision.recommendation if decision.stop and not decision.withdrawn else None
    tried = [arm for arm in found.arms if arm.observations]
    spans = [Span(arm.name, arm.mean, arm.low, arm.high, arm.name == chosen) for arm in tried]
    charts = ranges("Toxicity by dose, and the target", spans, _percent, roster.protocol.target)
    return Section("Doses", rows=rows, charts=charts)


def _stage(stage: StageStatus) -> Section:
    rule = stage.toxicity_stop
    about = (
        f"{stage.enrolled} of {stage.patients} patients are enrolled. A dose fails once "
        "its toxicity "
        f"rate exceeds {100 * rule['limit']:g}% with a probability above {rule['confidence']:g}."
    )
    rows = [
        ["Dose", "Patients", "Toxicities", "Toxicity rate", "Responses", "Response rate", "Status"]
    ]
    rows += [
        [
            dose.name,
            str(dose.patients),
            f"{dose.toxicities} of {dose.patients - dose.pending}",
            _percent(dose.toxicity_rate, dose.toxicity_low, dose.toxicity_high),
            f"{dose.responses} of {dose.assessed}",
            _percent(dose.response_rate, dose.response_low, dose.response_high),
            "failed" if dose.failed else "open" if dose.open else "closed",
        ]
        for dose in stage.doses
    ]
    return Section(f"Expansion (cohort {stage.cohort})", [about], rows)


def _pathways(experiment: Experiment, roster: Roster) -> Section:
    try:
        paths = ListPathways(1).run(experiment, roster).items
    except InvalidError:
        return Section("Pathways", ["Too many outcomes are pending to list every result."])
    with suppress(InvalidError):
        if 0 < len(paths) <= MOST_PATHWAYS // 2:
            longer = ListPathways(2).run(experiment, roster).items
            paths = longer if len(longer) <= MOST_PATHWAYS else paths
    depth = max((len(path.steps) for path in paths), default=0)
    rows = [["Patients under way or next", "Then", "The cohort after", "Then"][: 2 * depth]]
    for path in paths:
        cells = [cell for step in path.steps for cell in _step(step)]
        rows.append(cells + [""] * (2 * depth - len(cells)))
    return Section("Pathways", rows=rows)


def _step(step: PathStep) -> tuple[str, str]:
    seen = "; ".join(
        f"{each.toxicities} of {each.patients} toxic at {each.dose}"
        + ("" if each.responses is None else f", {each.responses} responding")
        + (f", {each.both} both" if each.both else "")
        for each in step.results
    )
    ended = f"end, and select {step.selection}" if step.selection else "stop, with no dose"
    return seen, step.next_dose or ended


def _notes(roster: Roster) -> Iterator[str]:
    """The reasons that were given for the cohorts that departed from the rules."""
    departed = {each.cohort for each in roster.standing.deviations}
    for row in roster.ledger.store.queries.rows(TrialEventRow, roster.ledger.key):
        cohort = row.value if row.event == "join" else row.cohort
        if row.note and cohort in departed:
            yield f"On cohort {cohort}, {row.author} noted: {row.note}"


def _amendments(roster: Roster) -> Iterator[str]:
    for row in roster.ledger.store.queries.rows(TrialEventRow, roster.ledger.key):
        if what := _amendment(row):
            yield f"{as_datetime(row.at):%Y-%m-%d}, {row.author}: {what}. {row.note or ''}".strip()


def _amendment(row: TrialEventRow) -> str | None:
    detail = detail_of(row)
    match row.event:
        case "budget":
            return f"set the budget to {row.value} patients"
        case "add_dose":
            return f"added {detail['dose']['name']}"
        case "close_dose":
            return f"closed {detail['dose']}" + " and all above it" * bool(detail["with_higher"])
        case "review":
            return "let the trial go on after a review"
        case "committee":
            return (
                f"chose {detail['selected']}, where the design selected "
                f"{detail['design_selection'] or 'none'}"
            )
        case "stage":
            return f"started an expansion at {', '.join(detail['arms'])}"
    return None


def _patients(roster: Roster) -> Section:
    """Voided records are left out, since those patients were never treated."""
    listed = patients(roster)
    responds = any(each.response is not None for each in listed)
    rows = [
        ["Patient", "Cohort", "Dose", "Started", "Toxicity", *["Response"] * responds, "Remarks"]
    ]
    for subject, each in zip(roster.ordered(), listed, strict=True):
        if each.void:
            continue
        remarks = {
            f"pending, day {each.follow_up_days:.0f}": each.pending,
            "overdue": each.overdue,
            "not evaluable": not each.evaluable,
            "backfill": each.backfill,
            "corrected": any(set(change.changes) - {"evaluable"} for change in each.corrections),
            f"stratum {each.stratum}": each.stratum,
        }
        # The day on which a past patient was entered is not the day on which they started.
        start = _BLANK if roster.follow_up.is_undated(subject) else f"{each.started_at:%Y-%m-%d}"
        about = each.unit or _BLANK, str(each.cohort), each.arm, start
        outcomes = _yes_or_no(each.reward), *[_yes_or_no(each.response)] * responds
        rows.append(
            [*about, *outcomes, ", ".join(text for text, applies in remarks.items() if applies)]
        )
    return Section("Patients", rows=rows)


def _yes_or_no(outcome: float | None) -> str:
    return _BLANK if outcome is None else "yes" if outcome else "no"
