"""Every experiment's arm for one unit, without enrolling it anywhere.

A flag's text depends on the unit only through its arm and its assignment's id. So each text is
kept, with a gap for the id, for as long as the experiment's revision stands.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple

from trackstop.experiments.experiment.serving import (
    assignment_for,
    is_in_audience,
    leader_is_served_early,
)
from trackstop.experiments.ledger.progress import PROGRESS
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.records.cache import Cache
from trackstop.experiments.records.designs import with_points
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.scheduling.shares import Places
from trackstop.experiments.schemas.replies import Assignment, Decision
from trackstop.storage import flags
from trackstop.storage.rows import AssignmentRow, RoundRow
from trackstop.targeting.conditions import Condition

MOST_FLAGS = 1000
LONGEST_WAIT_SECONDS = 10.0
CACHED_BYTES = 32 * 2**20

Text = tuple[str, str | None]
"""What comes before the assignment's id, and after it. With no id, the second is None."""


class _Flag(NamedTuple):
    revision: int
    amended: bool
    overridden: Collection[str]
    kept: Collection[int]
    """The keys of the earlier phases whose units keep their arms."""
    texts: dict[tuple[int | None, bool], Text]
    """By the unit's own arm, or None if it has none, and whether it meets `audience`."""
    audience: Condition | None
    """The condition for being served the winner. It is None until one may be served."""

    def text_for(self, arm: int | None, attributes: Mapping[str, Any]) -> Text | None:
        return self.texts.get((arm, self.audience is None or self.audience.matches(attributes)))


class Flags:
    def __init__(self, render: Callable[[str, Assignment], str]) -> None:
        """`render` words an experiment's id and what it serves. The assignment's id comes last."""
        self._render = render
        self._cache: Cache[int, _Flag] = Cache(CACHED_BYTES)
        self._place = Places(1)

    def turn(self) -> AbstractAsyncContextManager[None]:
        """The cache serves one thread at a time, and the teams take turns."""
        return self._place.turn(LONGEST_WAIT_SECONDS)

    def for_unit(self, store: Store, unit: str | None, attributes: Mapping[str, Any]) -> list[str]:
        """The text of each flag for this unit, newest first. Trials and trees are left out."""
        current: dict[int, _Flag | None] = {}
        for key, revision in flags.revisions(store.queries, MOST_FLAGS):
            flag = self._cache.get(key)
            current[key] = flag if flag and flag.revision == revision else None
        unknown = [key for key, flag in current.items() if flag is None]
        rows = {row.key: row for row in flags.stored(store.queries, unknown)} if unknown else {}
        arms, ids = _enrolments(store, current, rows, unit) if unit is not None else ({}, {})
        texts = {
            key: flag.text_for(arms.get(key), attributes)
            if flag and unit not in flag.overridden
            else None
            for key, flag in current.items()
        }
        if missing := [key for key, text in texts.items() if text is None and key not in rows]:
            rows |= {row.key: row for row in flags.stored(store.queries, missing)}
        for key, row in rows.items():
            texts[key] = self._learn(store, row, current[key], arms.get(key), unit, attributes)
        return [
            text[0] if text[1] is None else f"{text[0]}{ids[key]}{text[1]}"
            for key, text in texts.items()
            if text and text[0]
        ]

    def _learn(
        self,
        store: Store,
        row: flags.StoredFlag,
        known: _Flag | None,
        arm: int | None,
        unit: str | None,
        attributes: Mapping[str, Any],
    ) -> Text:
        design = with_points(store.queries, row.key, row.design)
        progress = PROGRESS.validate_json(row.progress)
        controls, decision = progress.controls, Decision.model_validate_json(row.decision)
        text: Text = "", None
        is_early = leader_is_served_early(design, decision)
        audience = design.audience if decision.stop or is_early else None
        inside = audience is None or is_in_audience(design, attributes)
        if design.goal.serves_outsiders:
            subject = None
            if arm is not None and not decision.stop:
                subject = Subject.of(AssignmentRow(row.key, 0, 0, "gap", arm, 0, unit), None)
            latest = store.queries.latest(RoundRow, row.key) if is_early else ()
            weights = next((Round(each).weights for each in latest), None)
            served = assignment_for(design, controls, decision, subject, unit, inside, weights)
            whole = self._render(row.id, served)
            text = whole.rpartition(served.id)[::2] if served.id else (whole, None)
        learnt = {} if unit in controls.overrides else {(arm, inside): text}
        texts = (known.texts if known else {}) | learnt
        amended, overridden = bool(progress.corrections), set(controls.overrides)
        flag = _Flag(row.revision, amended, overridden, progress.phase.kept, texts, audience)
        held = [*(each[0] for each in texts.values()), *flag.overridden]
        self._cache.put(row.key, flag, 800 + sum(200 + each.__sizeof__() for each in held))
        return text


def _enrolments(
    store: Store, current: dict[int, _Flag | None], rows: dict[int, flags.StoredFlag], unit: str
) -> tuple[dict[int, int], dict[int, str]]:
    """By experiment, the unit's arm and its assignment's id, from whichever phase enrolled it."""
    owners = {key: key for key in current}
    for key, flag in current.items():
        if kept := flag.kept if flag else PROGRESS.validate_json(rows[key].progress).phase.kept:
            owners |= dict.fromkeys(kept, key)
    arms, ids, amended = {}, {}, []
    for key, sequence, token, arm in flags.enrolments(store.queries, [(k, unit) for k in owners]):
        arms[key], ids[owners[key]] = arm, f"{sequence}-{token}"
        if (flag := current.get(key)) is None or flag.amended:
            amended.append((key, sequence))
    arms |= flags.corrected_arms(store.queries, amended)
    return {owners[key]: arm for key, arm in arms.items()}, ids
