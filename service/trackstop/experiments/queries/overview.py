"""The experiments as a person looks through them: counted, searched, and the urgent ones first."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

from pydantic import Field
from pydantic_core import from_json

from trackstop.experiments.queries.experiments import as_listed
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.replies import ListedExperiment, Page
from trackstop.experiments.schemas.requests import State, Title
from trackstop.storage.queries import Listed

Status = Literal["withdrawn", "no_dose", "held", "spent", "tied", "warned", "decided", "completed"]
"""The most urgent first."""
Order = Literal["attention", "newest", "oldest", "name", "observations"]
STATUSES: tuple[Status, ...] = get_args(Status)
# Letters that Unicode does not split into a base and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)


class OverviewFilter(Paging):
    words: Title | None = Field(
        None,
        description="Each must be in the id, name or description: in any order and case, with or "
        "without accents.",
    )
    state: State | None = Field(None, description="Only experiments in this state.")
    status: Status | None = Field(None, description="Only experiments with this status.")
    sort: Order = Field(
        "attention",
        description="`attention` goes by the order of the statuses, and then newest first. "
        "`observations` has the largest first.",
    )


class Overview(Page[ListedExperiment]):
    total: int
    """The experiments that match `words` and `state`."""
    counts: dict[Status, int]
    """How many of those have each status. One experiment can have several."""


class _Entry(NamedTuple):
    row: Listed
    statuses: set[Status]
    urgency: int
    observations: int


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """In lower case, and without accents."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


_ORDERS: dict[Order, Callable[[_Entry], Any]] = {
    "attention": lambda entry: entry.urgency,
    "newest": lambda entry: -entry.row.key,
    "oldest": lambda entry: entry.row.key,
    "name": lambda entry: folded((entry.row.name or "").strip() or entry.row.id),
    "observations": lambda entry: -entry.observations,
}


def overview(store: Store, wanted: OverviewFilter) -> Overview:
    """Reads every experiment's decision, since no index knows accents or urgency."""
    rows = store.queries.experiments(state=wanted.state, search=None, before=None, limit=None)
    words = folded(wanted.words or "").split()
    entries = [_entry(row) for row in rows if _has_all(row, words)]
    chosen = [each for each in entries if wanted.status in (None, *each.statuses)]
    chosen.sort(key=_ORDERS[wanted.sort])
    start = int(wanted.cursor or 0)
    end = start + wanted.limit
    return Overview(
        items=[as_listed(each.row) for each in chosen[start:end]],
        next_cursor=str(end) if end < len(chosen) else None,
        total=len(entries),
        counts={name: sum(name in each.statuses for each in entries) for name in STATUSES},
    )


def _has_all(row: Listed, words: list[str]) -> bool:
    if not words:
        return True
    text = folded(f"{row.id}\n{row.name or ''}\n{row.description or ''}")
    return all(word in text for word in words)


def _entry(row: Listed) -> _Entry:
    decision = from_json(row.decision)
    codes = {warning["code"] for warning in decision["warnings"]}
    has_ended = decision["stop"] and decision["reason"] != "manual" and not decision["withdrawn"]
    # Only a trial has a selection. Treating all its patients is how it is meant to end.
    has_dose = None not in (decision.get("current_selection"), decision["recommendation"])
    lacks_dose = decision["recommendation"] is None and decision["guarantee"] == "none"
    applies: dict[Status, bool] = {
        "withdrawn": decision["withdrawn"],
        "no_dose": has_ended and lacks_dose,
        "completed": has_ended and has_dose,
        "spent": has_ended and decision["reason"] == "budget" and not (has_dose or lacks_dose),
        "held": decision["held"],
        "tied": "leaders_tied" in codes and not decision["stop"],
        "warned": bool(codes),
        "decided": decision["confident"] or (has_ended and decision["reason"] == "converged"),
    }
    statuses = {name for name in STATUSES if applies[name]}
    if decision["stop"] and not decision["withdrawn"] and _was_dealt_with(row, decision):
        urgency = len(STATUSES) + 1
    else:
        urgency = min(map(STATUSES.index, statuses), default=len(STATUSES))
    return _Entry(row, statuses, urgency, decision["observations"])


def _was_dealt_with(row: Listed, decision: dict[str, Any]) -> bool:
    """Somebody has stopped it, or has chosen what to serve."""
    if decision["reason"] == "manual":
        return True
    return from_json(row.progress).get("controls", {}).get("serve") is not None
