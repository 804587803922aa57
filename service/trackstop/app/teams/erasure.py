"""Erasing a unit's identifier. Its assignment and outcomes stay, as those of nobody in particular.

The search runs in a reader. The writer only changes the few rows that were found.
"""

import asyncio
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from trackstop.app.commands.base import Reply
from trackstop.app.commands.lifecycle import Job
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.ledger.effect import Effect
from trackstop.app.ledger.progress import PROGRESS, Progress
from trackstop.app.records.store import Store
from trackstop.app.records.subject import Post
from trackstop.app.runtime.service import Service
from trackstop.app.schemas.errors import BusyError
from trackstop.app.schemas.teams import Erased
from trackstop.app.teams.principal import Principal
from trackstop.storage.queries import Queries
from trackstop.storage.rows import CheckpointRow, ReplyRow, Row, StateRow
from trackstop.storage.teams.erasure import holding, rewrite

EXPERIMENTS_PER_SEARCH = 200
MOST_PASSES = 4


class Edit(NamedTuple):
    row: Row
    column: str
    value: str | None


class Erasures:
    def __init__(self, service: Service) -> None:
        self._service = service
        # A search reads a day of stored answers, so it gets one of the readers and no more.
        self._turn = asyncio.Lock()

    async def erase(self, unit: str, caller: Principal) -> Erased:
        erased: list[str] = []
        service, before = self._service, None
        while page := await service.read_within(caller.prefix, _experiments, before):
            erased += await self._erase_from(page, unit, caller.name)
            before = min(page)
        return Erased(experiments=sorted(erased))

    async def _erase_from(self, ids: dict[int, str], unit: str, author: str) -> set[str]:
        """Search again after each change, for what was written in between."""
        erased: set[str] = set()
        for _ in range(MOST_PASSES):
            async with self._turn:
                found = await self._service.read(_search, ids, unit)
            if not found:
                return erased
            for key, edits in found.items():
                await self._service.write(Erase(ids[key], key, unit, edits, author))
                erased.add(ids[key])
            ids = {key: ids[key] for key in found}
        raise BusyError("unit_in_use", "The unit is still being sent. Stop that, and retry.")


@dataclass
class Erase(Job):
    experiment_id: str
    key: int
    unit: str
    edits: list[Edit]
    author: str

    def run(self, store: Store) -> Reply:
        head = store.transaction.lock(self.experiment_id)
        if head is None or head.key != self.key:
            return Reply("")
        for edit in self.edits:
            rewrite(store.transaction, *edit)
        # Loaded after the edits. Its new revision makes every process load it again.
        experiment = Experiment.load(store, self.key)
        progress = experiment.progress
        progress.controls.overrides.pop(self.unit, None)
        if self.unit in progress.sending.placeholders:
            progress.sending.placeholders.remove(self.unit)
        experiment.record("erasure", self.author)
        experiment.save(Effect.STATE)
        return Reply("")


def _experiments(store: Store, before: int | None) -> dict[int, str]:
    rows = store.queries.experiments(
        state=None, search=None, before=before, limit=EXPERIMENTS_PER_SEARCH
    )
    return {row.key: row.id for row in rows}


def _search(store: Store, keys: Collection[int], unit: str) -> dict[int, list[Edit]]:
    queries, keys, spelt = store.queries, list(keys), to_json(unit).decode()
    found: defaultdict[int, list[Edit]] = defaultdict(list)
    renamed: defaultdict[int, dict[str, str]] = defaultdict(dict)
    pairs = [(key, unit) for key in keys]
    assignments = [row for row, _ in queries.assignments("unit", pairs) if row]
    for assignment in assignments:
        found[assignment.experiment].append(Edit(assignment, "unit", None))
    subjects = [(row.experiment, row.sequence) for row in assignments]
    for post in _posts_named_after(queries, unit, pairs, subjects):
        renamed[post.experiment][post.id or ""] = name = f"erased-{secrets.token_hex(8)}"
        found[post.experiment].append(Edit(post, "id", name))
    for state in holding(queries, StateRow, keys, "progress", spelt):
        if _is_listed(PROGRESS.validate_json(state.progress), unit):
            found.setdefault(state.experiment, [])
    for point in holding(queries, CheckpointRow, keys, "detail", spelt, event="overrides"):
        detail = from_json(point.detail)
        if any([detail[side].pop(unit, None) for side in ("value", "previous")]):  # noqa: C419
            found[point.experiment].append(Edit(point, "detail", to_json(detail).decode()))
    for text in {spelt, to_json(repr(unit)).decode()[1:-1]}.union(
        to_json(old).decode() for names in renamed.values() for old in names
    ):
        for reply in holding(queries, ReplyRow, keys, "body", text):
            answer = from_json(reply.body)
            if (clean := _without(answer, unit, renamed[reply.experiment])) != answer:
                found[reply.experiment].append(Edit(reply, "body", to_json(clean).decode()))
    return dict(found)


def _posts_named_after(
    queries: Queries, unit: str, pairs: list[tuple[int, str]], subjects: list[tuple[int, int]]
) -> Iterator[Post]:
    """Those whose id is the unit, and the unit's own whose id has it as a word."""
    word = re.compile(rf"(?<![^\W_]){re.escape(unit)}(?![^\W_])")
    for read in (queries.observations, queries.events):
        posts: set[Post] = {*read("id", pairs), *read("subject", subjects)}
        for post in posts:
            if post.id and word.search(post.id) and not post.id.startswith("erased-"):
                yield post


def _is_listed(progress: Progress, unit: str) -> bool:
    return unit in progress.controls.overrides or unit in progress.sending.placeholders


def _without(answer: Any, unit: str, renamed: dict[str, str]) -> Any:
    """A stored answer. The design and the payloads are the experiment's own, and stay."""
    if isinstance(answer, list):
        return [_without(item, unit, renamed) for item in answer]
    if not isinstance(answer, dict):
        return answer
    clean = {}
    for name, value in answer.items():
        if name == "unit" and value == unit:
            value = None
        elif name == "id" and "stored" in answer:
            value = renamed.get(value, value)
        elif name == "overrides":
            value = {other: arm for other, arm in value.items() if other != unit}
        elif name == "detail" and isinstance(value, str):
            for text in (unit, *renamed):
                value = value.replace(repr(text), "(erased)")
        elif name not in ("design", "payload", "payloads", "point", "weights"):
            value = _without(value, unit, renamed)
        clean[name] = value
    return clean
