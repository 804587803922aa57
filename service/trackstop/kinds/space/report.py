"""What a space's report says."""

from collections.abc import Callable

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.status import of_experiment
from trackstop.experiments.schemas.replies import ArmStatus, ExperimentStatus
from trackstop.kinds.space.surrogate.space.parameter import Parameter, Value, spelt
from trackstop.kinds.space.surrogate.surface import Axes, Surface
from trackstop.report.charts import Span, curve
from trackstop.report.figures import as_mean, figure, short, spread_of, written
from trackstop.report.formats import Report, Section
from trackstop.report.frame import MOST_ROWS, confidence, framed, is_decided, left_out
from trackstop.stats.goals.best import Best
from trackstop.stats.wording import quoted

MOST_CHARTS = 4


def report(experiment: Experiment, surface: Callable[[Axes], Surface]) -> Report:
    status, design, goal = of_experiment(experiment), experiment.design, experiment.design.goal
    assert design.space is not None
    assert isinstance(goal, Best)
    parameters = design.space.root
    question = (
        f"Which setting of {quoted([*map(short, parameters)])} has the "
        f"{'high' if goal.sign > 0 else 'low'}est mean reward?"
    )
    drawn = [surface(Axes(x=name)) for name in [*parameters][:MOST_CHARTS]]
    sections = _model(design, status, drawn, parameters), _points(design, status, goal.sign)
    return framed(experiment, status, question, sections)


def _model(
    design: Design, status: ExperimentStatus, drawn: list[Surface], parameters: dict[str, Parameter]
) -> Section:
    if drawn[0].mean is None:
        return Section("The model", ["Too few outcomes have counted to fit one."])
    decided, charts = is_decided(status.decision), []
    for each in drawn:
        own = each.point[each.x.name]
        columns = zip(each.x.values, each.mean or (), each.low or (), each.high or (), strict=True)
        points = [Span(_label(x), *band, x == own) for x, *band in columns]  # type: ignore[call-arg, arg-type]
        write = as_mean(design.reward, spread_of([e for p in points for e in (p.low, p.high)]))
        title = f"Along “{short(each.x.name, 30)}”"
        is_joined = parameters[each.x.name].choices is None
        charts.append(curve(title, points, write, is_joined=is_joined))
    at = next(point for point in points if point.is_chosen)
    setting = short(status.decision.recommendation or design.fallback_arm, 300)
    said = (
        f"{'The chosen' if decided else 'Its best'} setting is “{setting}”. It puts the mean "
        f"there at {written(write, at.value)}, with a {confidence(design)} range from "
        f"{written(write, at.low)} to {written(write, at.high)}."
    )
    note = "Each chart changes one parameter of that setting, which is marked."
    return Section("The model", [said], charts=charts, note=note * (len(parameters) > 1))


def _label(value: Value) -> str:
    return figure(value) if isinstance(value, float) else spelt(value)


def _points(design: Design, status: ExperimentStatus, sign: float) -> Section:
    def rank(arm: ArmStatus) -> tuple[bool, float]:
        return arm.estimate is None, -sign * (arm.estimate or arm.mean or 0)

    tried = [arm for arm in status.arms if arm.observations]
    best = sorted(tried, key=rank)[:MOST_ROWS]
    write = as_mean(design.reward, spread_of([arm.mean for arm in best]))
    # The charts follow outcomes that came after the stop, and these estimates do not.
    modelled = "The model's mean" + " at the stop" * status.decision.stop
    rows = [["Setting", "Observations", "Their mean", modelled]]
    for arm in best:
        means = written(write, arm.mean), written(write, arm.estimate)
        rows.append([short(arm.name, 70), f"{arm.observations:,}", *means])
    note = left_out(len(best), len(tried), "setting").strip()
    return Section("The best settings that were tried", rows=rows, note=note)
