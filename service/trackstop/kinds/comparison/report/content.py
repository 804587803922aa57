"""A comparison's question, its gain, its arms and its cost."""

from collections.abc import Iterator

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.status import of_experiment
from trackstop.experiments.schemas.replies import ArmStatus, ExperimentStatus, Range
from trackstop.kinds.comparison.report.measure import Measure, best_estimate, measure_for
from trackstop.kinds.comparison.report.metrics import metrics_section
from trackstop.kinds.comparison.report.segments import segments_section
from trackstop.kinds.comparison.reporting.status import is_trusted
from trackstop.report.charts import Span, ranges
from trackstop.report.figures import (
    BLANK,
    as_difference,
    as_mean,
    between,
    figure,
    short,
    spread_of,
    written,
)
from trackstop.report.formats import Report, Section
from trackstop.report.frame import MOST_ROWS, confidence, framed, is_decided, left_out
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.goals.base import Comparison
from trackstop.stats.goals.control import Control
from trackstop.stats.goals.dose import Dose
from trackstop.stats.goals.top import Top
from trackstop.stats.wording import counted, quoted

# Early in a run a lift's range reaches thousands of percent, which would flatten the chart.
WIDEST_LIFT = 2.0


def report(experiment: Experiment) -> Report:
    status, design = of_experiment(experiment), experiment.design
    harmful = [design.names[arm] for arm in experiment.progress.finding.harmful]
    arms, trusted = _shown(design, status, harmful), is_trusted(experiment)
    reference, decision = status.arms[design.reference], status.decision
    keeps_reference = decision.recommendation == reference.name
    sections = [_arms(design, status, arms, harmful, trusted=trusted)]
    if design.goal.compares_arms:
        rivals = [arm for arm in arms if arm is not reference]
        measure = measure_for(design, reference, rivals)
        sections.insert(0, _gain(design, status, measure, trusted=trusted))
        sections.append(metrics_section(design, reference, rivals))
        if trusted:
            sections.append(segments_section(experiment, rivals[0].name, measure))
            sections.append(Section("Cost", list(_cost(design, status))))
    vetoed = harmful if keeps_reference else ()
    return framed(experiment, status, _question(design, status), sections, vetoed)


def _question(design: Design, status: ExperimentStatus) -> str:
    goal, retired = design.goal, {*status.retired}
    names = [name for name in design.names if name not in retired]
    mean = "rate" if isinstance(design.reward, Bernoulli) else "mean"
    if isinstance(goal, Dose):
        target = as_mean(design.reward)(goal.target)
        return f"Which of {quoted([*map(short, names)])} has the {mean} closest to {target}?"
    assert isinstance(goal, Comparison)
    high, margin = "high" if goal.sign > 0 else "low", ""
    if goal.epsilon:
        gap = as_difference(design.reward)(goal.epsilon).removeprefix("+")
        margin = f" A difference of up to {gap} does not matter."
    if isinstance(goal, Control):
        others = [short(name) for name in names if name != goal.control]
        which = f"Which of {quoted(others)} have" if others[1:] else f"Does {quoted(others)} have"
        return f"{which} a {high}er {mean} than the control “{short(goal.control)}”?{margin}"
    among = quoted([*map(short, names)])
    if isinstance(goal, Top) and goal.count > 1:
        return f"Which {goal.count} of {among} have the {high}est {mean}s?{margin}"
    return f"Which of {among} has the {high}{'est' if names[2:] else 'er'} {mean}?{margin}"


def _shown(design: Design, status: ExperimentStatus, harmful: list[str]) -> list[ArmStatus]:
    """The reference, the answer and the arms that did harm, and then the best of the others."""
    decision, goal = status.decision, design.goal
    reference, retired, selected = design.names[design.reference], {*status.retired}, set[str]()
    selected.update(decision.selected or ())

    def rank(arm: ArmStatus) -> tuple[object, ...]:
        if arm.mean is None:
            shortfall = float("inf")
        else:
            shortfall = abs(arm.mean - goal.target) if isinstance(goal, Dose) else -sign * arm.mean
        first = reference if goal.compares_arms else None, decision.recommendation
        late = arm.name not in selected, arm.name not in harmful[:2], arm.name in status.disabled
        return *(arm.name != name for name in first), *late, shortfall

    sign = goal.sign if isinstance(goal, Comparison) else 0
    best = sorted((arm for arm in status.arms if arm.name not in retired), key=rank)[:MOST_ROWS]
    return best if goal.compares_arms else sorted(best, key=lambda arm: design.positions[arm.name])


def _gain(design: Design, status: ExperimentStatus, measure: Measure, *, trusted: bool) -> Section:
    decision, reference = status.decision, f"“{short(design.names[design.reference])}”"
    if not (is_decided(decision) and trusted):
        return Section("Gain", ["No gain can be claimed until there is a result with a guarantee."])
    arm = status.arms[design.positions[decision.recommendation or ""]]
    if (found := measure.of(arm)) is None:
        answer = "includes" if len(decision.selected or ()) > 1 else "is to keep"
        return Section("Gain", [f"There is none: the answer {answer} {reference}."])
    write, estimate = measure.write, best_estimate(found)
    if estimate is None or found.estimate is None:
        return Section("Gain", [f"It is not known, since {reference} has no data to compare with."])
    said = []
    if found.low is not None or found.high is not None:
        span = between(write, found.low, found.high)
        said.append(f"With {confidence(design)} confidence, the true figure is {span}.")
    if (found.low is None or found.low < 0) and (found.high is None or found.high > 0):
        said.append(f"So it has not been shown to be better than {reference}.")
    if write(estimate) != write(found.estimate):
        said.append(
            f"The raw figure is {write(found.estimate)}. A test stops when its leader looks best, "
            "so plan on the adjusted one."
        )
    lead = f"{write(estimate)} for “{short(arm.name)}” against {reference}"
    lead += ", where lower is better" * _wants_less(design)
    return Section("Gain", [" ".join(said)] if said else (), lead=lead)


def _wants_less(design: Design) -> bool:
    return isinstance(design.goal, Comparison) and design.goal.sign < 0


def _arms(
    design: Design,
    status: ExperimentStatus,
    arms: list[ArmStatus],
    harmful: list[str],
    *,
    trusted: bool,
) -> Section:
    """While a question or a check stands, the arms' means may not be set against each other."""
    decision, goal, measure = status.decision, design.goal, measure_for(design, arms[0], arms[1:])
    chosen = (decision.selected or [decision.recommendation or ""]) if is_decided(decision) else []
    write = as_mean(design.reward, spread_of([arm.mean for arm in arms]))
    mean = "Rate" if isinstance(design.reward, Bernoulli) else "Mean"
    compared, level = goal.compares_arms and trusted, f"{confidence(design)} range"
    rows = [["Arm", "Observations", "Pending", mean, *[measure.name] * compared, level, "Status"]]
    spans = []
    for arm in arms:
        labels = {
            "reference": goal.compares_arms and arm is arms[0],
            "chosen": arm.name in chosen,
            "vetoed": arm.name in harmful,
            "disabled": arm.name in status.disabled,
            "eliminated": arm.eliminated and not (decision.stop or arm.name in harmful),
        }
        span = Span(arm.name, arm.mean, arm.low, arm.high, arm.name in chosen)
        cells = [between(write, arm.low, arm.high)]
        if compared:
            found = measure.of(arm) or Range(estimate=None, low=None, high=None)
            label = f"Vetoed: {arm.name}" if arm.name in harmful else arm.name
            span = Span(label, best_estimate(found), found.low, found.high, span.is_chosen)
            cells = [written(measure.write, span.value), between(measure.write, *span[2:4])]
        state = ", ".join(label for label, applies in labels.items() if applies) or BLANK
        counts = f"{arm.observations:,}", f"{arm.pending:,}"
        rows.append([short(arm.name), *counts, written(write, arm.mean), *cells, state])
        spans.append(span)
    so_far = "" if decision.stop else " so far"
    note = "The ranges hold for all the arms together, however often the test was looked at."
    if compared:
        title = f"{measure.name} against “{short(arms[0].name)}”{so_far}"
        widest = WIDEST_LIFT * measure.is_lift
        charts = ranges(title, spans[1:], measure.write, 0, widest)
        note = f"Each {measure.name.lower()} is adjusted for a leader's good luck. {note}"
        moved = any(each.code == "baseline_moved" for each in decision.warnings)
        if moved or design.stopper.allows_drift:
            note += (
                f" Arms are compared on units that came at the same time, so their plain "
                f"{mean.lower()}s can tell another story."
            )
    elif trusted:
        assert isinstance(goal, Dose)
        charts = ranges(f"{mean} of each arm{so_far}, and the target", spans, write, goal.target)
    else:
        sizes = [Span(arm.name, arm.observations) for arm in arms]
        charts = ranges("Observations of each arm", sizes, figure, 0)
        note = "While a warning stands, these figures may mislead. Do not compare them."
    note += left_out(len(arms), len(status.arms) - len(status.retired), "arm")
    return Section("Arms", rows=rows, charts=charts, note=note)


def _cost(design: Design, status: ExperimentStatus) -> Iterator[str]:
    if (cost := status.cost) is None:
        return

    def effect(given_up: float) -> str:
        amount = f"{figure(abs(given_up))} in total reward"
        if isinstance(design.reward, Bernoulli):
            given_up = round(given_up)
            noun = "unwanted outcome" if _wants_less(design) else "conversion"
            amount = counted(abs(given_up), noun)
        if not given_up:
            return "made no difference"
        benefit = "avoided" if _wants_less(design) else "gained"
        return f"{'cost' if given_up > 0 else benefit} about {amount}"

    which = "" if is_decided(status.decision) else ", which leads at present,"
    yield (
        f"Against serving “{short(cost.leader)}”{which} to everyone from the start, the test "
        f"{effect(cost.against_leader)}. Against an equal split, it "
        f"{effect(cost.against_equal_split)}."
    )
