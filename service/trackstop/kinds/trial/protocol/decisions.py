"""The tables from which a clinician reads the next dose."""

from collections.abc import Iterator, Sequence

from trackstop.design.model import Design
from trackstop.kinds.trial.dosing.cohorts import Course
from trackstop.kinds.trial.dosing.pathways import PathStep, TooManyPathsError, pathways
from trackstop.kinds.trial.dosing.tables import DecisionRow, DesirabilityRow, PendingRow
from trackstop.report.markup import Markup, table, tag

COLUMNS_IN_A_TABLE = 15
MOST_PATHWAYS = 70
_ROWS = {
    "escalate_at_most": "Go up, with at most",
    "deescalate_at_least": "Go down, with at least",
    "eliminate_at_least": "Eliminate, with at least",
    "stop_at_lowest_at_least": "Stop at the lowest dose, with at least",
}


def decision_tables(design: Design) -> Iterator[Markup]:
    protocol = design.protocol
    if counts := protocol.table():
        yield from _by_counts(counts)
    if pending := protocol.pending_table():
        yield from _with_pending(pending)
    if ranks := protocol.desirability_table():
        yield from _desirability(ranks)
    if not (counts or ranks):
        yield from _pathways(design)


def _by_counts(rows: Sequence[DecisionRow]) -> Iterator[Markup]:
    yield tag("h2", "Decision table")
    yield tag("p", "Toxicities at the current dose, with every outcome known. Otherwise stay.")
    shown = [name for name in _ROWS if any(getattr(row, name) is not None for row in rows)]
    for first in range(0, len(rows), COLUMNS_IN_A_TABLE):
        some = rows[first : first + COLUMNS_IN_A_TABLE]
        yield table(
            ["Patients at the dose", *(str(row.patients) for row in some)],
            ([_ROWS[name], *(_count(getattr(row, name)) for row in some)] for name in shown),
        )


def _count(value: float | None) -> str:
    return "–" if value is None else f"{value:g}"


def _with_pending(rows: Sequence[PendingRow]) -> Iterator[Markup]:
    def decision(row: PendingRow) -> str:
        changes = (("stay", row.stay_from), ("up", row.up_from))
        later = [
            f"{move} if F\u00a0≥\u00a0{start:.2f}" for move, start in changes if start is not None
        ]
        return "; ".join([row.decision.capitalize(), *later])

    yield tag("h2", "Decisions with patients pending")
    yield tag(
        "p",
        "The current dose has n patients, of whom y had a toxicity and c are pending. F is the "
        "pending patients' summed follow-up, divided by the window. For other numbers "
        "of patients, apply the rules above.",
    )
    merged: list[list[str]] = []
    for row in rows:
        toxic = f"≥ {row.toxicities}" if row.decision == "eliminate" else str(row.toxicities)
        pending = {"eliminate": "any", "suspend": f"≥ {row.pending}"}.get(row.decision)
        line = [str(row.patients), toxic, pending or str(row.pending), decision(row)]
        if merged and merged[-1][:2] == line[:2] and merged[-1][3] == line[3]:
            line[2] = f"{merged.pop()[2].partition('–')[0]}–{row.pending}"
        merged.append(line)
    yield tag("div", table(["n", "y", "c", "Decision"], merged), kind="columns")


def _desirability(rows: Sequence[DesirabilityRow]) -> Iterator[Markup]:
    both = any(row.both is not None for row in rows)
    yield tag("h2", "Desirability table")
    yield tag(
        "p",
        "A higher rank is more desirable. Outcomes that are not listed, at these numbers of "
        "patients, make a dose inadmissible.",
    )
    head = ["Patients", "Toxicities", "Responses", *["Both"] * both, "Rank"]
    cells = (
        (row.patients, row.toxicities, row.responses, *[row.both] * both, row.rank)
        for row in rows
        if row.rank is not None
    )
    yield tag("div", table(head, ([*map(_count, each)] for each in cells)), kind="columns")


def _pathways(design: Design) -> Iterator[Markup]:
    found = pathways(design.protocol, design.names, Course([]), 1)
    for depth in range(2, 6):
        try:
            longer = pathways(design.protocol, design.names, Course([]), depth)
        except TooManyPathsError:
            break
        if len(longer) > MOST_PATHWAYS:
            break
        found = longer
    depth = max(len(path.steps) for path in found)

    def seen(step: PathStep) -> str:
        (result,) = step.results
        return f"{result.toxicities}/{result.patients} at level {design.positions[result.dose] + 1}"

    def following(step: PathStep) -> str:
        if dose := step.next_dose or step.selection:
            return f"{'Level' if step.next_dose else 'Select level'} {design.positions[dose] + 1}"
        return "Stop, with no dose"

    yield tag("h2", "Dose pathways")
    yield tag("p", "Toxicities and patients in each of the first cohorts, with follow-up complete.")
    yield table(
        [*(f"Cohort {number + 1}" for number in range(depth)), "Then"],
        (
            [*map(seen, path.steps), *[""] * (depth - len(path.steps)), following(path.steps[-1])]
            for path in found
        ),
        "plain",
    )
