"""Finds the column of each of a space's parameters, and the rows of trials that did not finish."""

from collections.abc import Collection, Sequence

from trackstop.transfer.files.cells.names import Names, folded
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import Question, listed, quoted
from trackstop.transfer.files.layout import Layout

# What Optuna, scikit-learn, MLflow and Ray Tune put before a parameter's name.
_PREFIXES = ("", "params_", "param_", "params.", "config/")
# Optuna's own words are certain. Under any other spelling, the sender is asked.
_OPTUNA_UNFINISHED = frozenset(
    prefix + state
    for prefix in ("", "TrialState.")
    for state in ("PRUNED", "FAIL", "RUNNING", "WAITING")
)
_UNFINISHED = frozenset(map(str.lower, _OPTUNA_UNFINISHED)) | {
    *("failed", "error", "crashed", "killed", "cancelled", "canceled", "aborted", "abandoned"),
    *("timeout", "stopped", "early_stopped", "pending", "scheduled"),
}


def columns_for(header: Header, name: str, layout: Layout) -> list[int]:
    """Every column that this parameter could be in."""
    index = Names(header.names)
    if (mapped := layout.column_by_parameter.get(name)) is not None:
        return index.find(mapped)
    return [position for prefix in _PREFIXES for position in index.find(prefix + name)]


def parameter_positions(header: Header, names: Sequence[str], layout: Layout) -> list[int]:
    def question(cause: str, name: str, *others: str) -> Question:
        advice = f"Pass parameter_columns={name}=COLUMN to name its column"
        advice += f", or {' or '.join(others)}." if others else "."
        options = ("parameter_columns", *others)
        return Question(cause, advice, options, header.line or 1, headers=header.names)

    for name in layout.column_by_parameter:
        if name not in names:
            cause = f"{quoted(name)} is not a parameter. The space has {listed(names)}."
            raise question(cause, names[0])
    positions: list[int] = []
    for name in names:
        matches = columns_for(header, name, layout)
        if not matches:
            wanted = layout.column_by_parameter.get(name, name)
            raise question(
                f"no column is named {quoted(wanted)}. The headers are {listed(header.names)}. "
                f"The file needs a column of rewards, and one for each of {listed(names)}.",
                name,
            )
        if len(matches) > 1:
            found = listed([header.names[each] for each in matches])
            raise question(f"the parameter {quoted(name)} could be in any of {found}.", name)
        if matches[0] in (*header.number_positions, header.unit, *positions):
            cause = (
                f"{quoted(name)} is a parameter, and its column would also be read as the rewards, "
                "their count, the unit or another parameter."
            )
            raise question(cause, name, "reward_column", "unit_column")
        positions += matches
    return positions


def state_position(header: Header, parameters: Collection[int]) -> int | None:
    taken = {*parameters, *header.number_positions}
    index = Names(header.names)
    found = (each for name in ("state", "status") for each in index.find(name))
    return next((each for each in found if each not in taken), None)


def is_unfinished(header: Header, layout: Layout, cells: list[str], line: int) -> bool:
    """A pruned trial's value is from part of a run, and scikit-learn scores a failed fit as NaN."""
    if header.reward is not None and cells[header.reward].strip().lower() == "nan":
        return True
    if header.state is None or layout.unfinished == "count":
        return False
    state = cells[header.state].strip()
    if state in _OPTUNA_UNFINISHED:
        return True
    if folded(state) in _UNFINISHED and layout.unfinished is None:
        raise Question(
            f"{quoted(state)} suggests that this evaluation did not finish.",
            "Pass unfinished=skip to leave such rows out, or unfinished=count if their rewards "
            "are final.",
            ("unfinished",),
            line,
            header.names[header.state],
        )
    return folded(state) in _UNFINISHED
