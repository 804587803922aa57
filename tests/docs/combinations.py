"""Every combination of family, goal and rules. As a script, it rewrites the docs' table."""

import itertools
from pathlib import Path

from pydantic import ValidationError

from trackstop.design.model import Design

PAGE = Path(__file__).parents[2] / "docs/reference/api.md"
START, END = "<!-- python -m tests.docs.combinations -->\n", "<!-- end -->\n"

FAMILIES = {
    "bernoulli": {"family": "bernoulli"},
    "gaussian with sd": {"family": "gaussian", "sd": 0.1},
    "gaussian": {"family": "gaussian"},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "bounded": {"family": "bounded", "low": 0, "high": 1},
    "numeric": {"family": "numeric"},
}
GOALS = {
    "best": {"kind": "best"},
    "best with epsilon": {"kind": "best", "epsilon": 0.05},
    "top": {"kind": "top", "count": 2},
    "control": {"kind": "control", "control": "b"},
    "dose": {"kind": "dose", "target": 0.4},
}
SAMPLING = {
    **{
        rule: {"rule": rule}
        for rule in ("tracking", "thompson", "racing", "uniform", "greedy", "lucb", "top_two")
    },
    "optimistic top_two": {"rule": "top_two", "leader": "optimistic"},
    "boin": {"rule": "boin"},
}
STOPPING = {
    **{
        f"{rule}, {threshold}": {"rule": rule, "threshold": threshold}
        for threshold in ("mixture", "informational", "heuristic")
        for rule in ("chernoff", "intervals")
    },
    "betting": {"rule": "betting"},
    "group_sequential": {"rule": "group_sequential"},
    "boin": {"rule": "boin"},
}
AXES = {"reward": FAMILIES, "goal": GOALS, "sampling": SAMPLING, "stopping": STOPPING}


def request(names):
    parts = {field: AXES[field][name] for field, name in zip(AXES, names, strict=True)}
    return (
        {"arms": ["a", "b", "c"], "seed": 1}
        | parts
        | {
            "max_observations": 30
            if "boin" in names
            else 9000
            if "group_sequential" in names
            else None
        }
    )


def everything():
    """Each combination's design, or the error that refuses it."""
    found = {}
    for names in itertools.product(*AXES.values()):
        try:
            found[names] = Design.model_validate(request(names))
        except ValidationError as error:
            found[names] = error
    return found


def table(found):
    """Accepted combinations, merged along one axis after another wherever the rest agree."""
    rows = [
        (*((name,) for name in names), design.guarantee)
        for names, design in found.items()
        if isinstance(design, Design)
    ]
    for axis in (2, 0, 1, 3):
        merged = {}
        for row in rows:
            merged.setdefault((row[:axis], row[axis + 1 :]), []).extend(row[axis])
        rows = [(*before, tuple(names), *after) for (before, after), names in merged.items()]

    def cell(names, axis):
        absent = [name for name in axis if name not in names]
        if len(absent) < len(names) and len(absent) <= 2 and (len(names) > 3 or not absent):
            return f"all but {' and '.join(absent)}" if absent else "all"
        return "; ".join(names)

    lines = ["| Stopping | Family | Goal | Sampling | `guarantee` |", "|---|---|---|---|---|"]
    for *names, guarantee in sorted(rows, key=lambda row: list(STOPPING).index(row[3][0])):
        family, goal, sampling, stopping = map(cell, names, AXES.values())
        lines.append(f"| {stopping} | {family} | {goal} | {sampling} | {guarantee} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    before, _, rest = PAGE.read_text().partition(START)
    PAGE.write_text(before + START + table(everything()) + END + rest.partition(END)[2])
