"""What every kind's report has: its heading, the verdict, the warnings and what was assumed."""

from collections.abc import Iterable, Iterator

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.phases.family import load_earlier
from trackstop.experiments.schemas.clock import DAY, SECOND, as_datetime
from trackstop.experiments.schemas.replies import Decision, ExperimentStatus
from trackstop.report.figures import figure, short, with_short_names
from trackstop.report.formats import Report, Section, Tone
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.wording import counted, quoted
from trackstop.storage.phases import public_id

# These limits, with those on the length of names, keep a report to two pages.
MOST_ROWS, MOST_WARNINGS, MOST_PHASES = 8, 3, 3
LONGEST_TITLE, LONGEST_DESCRIPTION = 80, 300
_UNITS = {"day": DAY, "hour": 3600 * SECOND, "minute": 60 * SECOND}


class ReadReport:
    """The request for a report. Each kind answers it by passing its sections to `framed`."""

    def apply(self, experiment: Experiment) -> Report:
        raise NotImplementedError(f"{type(experiment.kind).__name__} writes no report")


def framed(
    experiment: Experiment,
    status: ExperimentStatus,
    question: str,
    sections: Iterable[Section],
    vetoed: Iterable[str] = (),
) -> Report:
    """A kind's own sections within the shared ones. `vetoed` names the arms that a guardrail has
    ruled out, if that is why the answer is to keep the reference."""
    decision, design = status.decision, status.design
    about = [short(status.description, LONGEST_DESCRIPTION, end=0)] if status.description else []
    lead, tone = _verdict(decision, list(vetoed))
    warnings = [with_short_names(each.message) for each in decision.warnings[:MOST_WARNINGS]]
    if (more := len(decision.warnings) - MOST_WARNINGS) > 0:
        warnings.append(f"The decision has {counted(more, 'more warning')}.")
    before = " ".join(_earlier_phases(experiment))
    every = (
        Section("Question", [f"{question} {_reward(design)}", *about]),
        Section(
            "Verdict", [with_short_names(decision.summary), *_outlook(status)], lead=lead, tone=tone
        ),
        Section("Warnings", warnings, tone="warning"),
        *sections,
        Section("Earlier phases", [before] if before else ()),
        Section("What was assumed", points=[*map(with_short_names, decision.assumes)]),
    )
    return Report(title_of(status), _subtitle(experiment, status), every, as_of(experiment))


def title_of(status: ExperimentStatus) -> str:
    return short(status.name or public_id(status.id), LONGEST_TITLE, end=0)


def as_of(experiment: Experiment) -> str:
    now, record = as_datetime(experiment.store.now), experiment.progress.sequence
    return f"As of {now:%Y-%m-%d %H:%M} UTC, record {record}."


def is_decided(decision: Decision) -> bool:
    """Whether the answer may be shown as the result, as opposed to how things happen to stand."""
    return _verdict(decision, [])[1] == "decided"


def confidence(design: Design) -> str:
    return f"{100 * (1 - design.delta):.10g}%"


def left_out(shown: int, total: int, noun: str) -> str:
    return f" The table leaves out {counted(total - shown, f'more {noun}')}." * (total > shown)


def _verdict(decision: Decision, vetoed: list[str]) -> tuple[str, Tone]:
    if decision.withdrawn:
        return "Withdrawn: there is no result", "warning"
    if decision.held:
        return "Held: there is no result until a warning is settled", "warning"
    if not decision.stop:
        return f"{decision.state.capitalize()}: there is no result yet", "open"
    chosen = quoted([*map(short, decision.selected or [decision.recommendation or ""])])
    if decision.reason == "converged":
        return f"Converged on {chosen}, with no guarantee", "open"
    if not decision.confident:
        return "Stopped with no result", "open"
    if vetoed:
        return f"Vetoed: a guardrail has ruled out {quoted([*map(short, vetoed)])}", "warning"
    if decision.guarantee not in ("proven", "asymptotic"):
        return f"Stopped on {chosen}, with no bound on the error", "open"
    return f"Decided: {chosen}", "decided"


def _outlook(status: ExperimentStatus) -> Iterator[str]:
    decision = status.decision
    if left := decision.remaining_range:
        days = ""
        if left.low_days is not None and left.high_days is not None:
            ends = (figure(round(each, 1)) for each in (left.low_days, left.high_days))
            days = f", or {_from_to(*ends)} days"
        more = _from_to(*(f"{float(f'{each:.2g}'):,.0f}" for each in (left.low, left.high)))
        yield f"It will probably end after {more} more observations{days}."
    if status.earliest_stop:
        yield f"It cannot end with a result before {status.earliest_stop:%Y-%m-%d}."
    counted_now = sum(arm.observations for arm in status.arms)
    if decision.stop and counted_now != decision.observations:
        yield f"The figures below are from the {counted_now:,} observations that count by now."


def _from_to(low: str, high: str) -> str:
    return f"about {low}" if low == high else f"{low} to {high}"


def _reward(design: Design) -> str:
    family, within = design.reward, ""
    if design.window:
        within = f" within {_duration(design.window.seconds * SECOND)}"
    if family.event is None:
        return f"Each unit's reward counts if it comes{within}." if within else ""
    event = f"“{short(family.event)}”"
    if isinstance(family, Bernoulli):
        return f"The reward is whether a unit has the event {event}{within}."
    amount = f"the total “{short(family.value)}” of" if family.value else "the number of"
    return f"The reward is {amount} a unit's {event} events{within}."


def _duration(span: float) -> str:
    name, size = next((each for each in _UNITS.items() if span >= each[1]), ("second", SECOND))
    return f"{figure(span / size)} {name}{'s' * (span != size)}"


def _subtitle(experiment: Experiment, status: ExperimentStatus) -> str:
    phase = experiment.progress.phase
    began = as_datetime(phase.started_at) if phase.started_at else status.created_at
    which = "" if phase.is_only else f", phase {phase.number}"
    over = " This phase has ended, and a later one has taken its place." * phase.is_over
    return f"Experiment {public_id(status.id)}{which}, begun on {began:%Y-%m-%d}.{over}"


def _earlier_phases(experiment: Experiment) -> Iterator[str]:
    """Whoever reads of a result should know how many attempts came before it."""
    for phase in load_earlier(experiment, last=MOST_PHASES):
        decision = phase.decision
        seen = counted(decision.observations, "observation")
        verdict = _verdict(decision, [])[0]
        yield f"Phase {decision.phase} ended after {seen} ({verdict[0].lower()}{verdict[1:]})."
