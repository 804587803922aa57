"""What a tree's report says."""

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.status import of_experiment
from trackstop.experiments.schemas.replies import MoveStatus
from trackstop.kinds.tree.structure.move import Move
from trackstop.report.charts import Span, ranges
from trackstop.report.figures import as_mean, between, short, spread_of, written
from trackstop.report.formats import Report, Section
from trackstop.report.frame import MOST_ROWS, confidence, framed, is_decided, left_out
from trackstop.stats.wording import quoted


def report(experiment: Experiment) -> Report:
    status, design, goal = of_experiment(experiment), experiment.design, experiment.design.goal
    assert isinstance(goal, Move)
    decision, every = status.decision, status.moves or []

    def rank(move: MoveStatus) -> tuple[bool, bool, float]:
        value = move.value
        return move.name != decision.recommendation, value is None, -goal.sign * (value or 0)

    moves = sorted(every, key=rank)[:MOST_ROWS]
    chosen = decision.recommendation if is_decided(decision) else None
    write = as_mean(design.reward, spread_of([move.value for move in moves]))
    rows = [["Move", "Observations", "Worst case", f"{confidence(design)} range", "Expected play"]]
    rows += [
        [
            short(move.name),
            f"{move.observations:,}",
            written(write, move.value),
            between(write, move.low, move.high),
            short(", ".join(move.line), 50),
        ]
        for move in moves
    ]
    spans = [Span(m.name, m.value, m.low, m.high, m.name == chosen) for m in moves]
    charts = ranges(f"Worst case of each move{' so far' * (not decision.stop)}", spans, write)
    note = "A move's worst case is its mean reward if both sides then play their best."
    note += left_out(len(moves), len(every), "move")
    among = quoted([short(move.name) for move in every])
    question = f"Which of the moves {among} has the {'high' if goal.sign > 0 else 'low'}est "
    question += "mean reward against the best reply?"
    return framed(
        experiment, status, question, [Section("Moves", rows=rows, charts=charts, note=note)]
    )
