"""Finding the stored rows that name a unit, and what each must become. Nothing is written here."""

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from trackstop.experiments.ledger.progress import PROGRESS, Progress
from trackstop.experiments.records.aside import ASIDE
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Post
from trackstop.kinds.trial.erasure import renamings
from trackstop.kinds.trial.running.events import detail_of
from trackstop.storage.phases import earlier_id, public_id
from trackstop.storage.queries import Listed, Queries
from trackstop.storage.rows import AsideRow, CheckpointRow, ReplyRow, Row, StateRow
from trackstop.storage.teams.erasure import deliveries_holding, holding
from trackstop.teams.mentions import mention_texts, without

EXPERIMENTS_PER_SEARCH = 200


class Edit(NamedTuple):
    """The new value of one column of a stored row."""

    row: Row
    column: str
    value: str | None


def experiments_before(store: Store, before: int | None) -> list[Listed]:
    return store.queries.experiments(
        state=None, search=None, before=before, limit=EXPERIMENTS_PER_SEARCH, every_phase=True
    )


def with_earlier_phases(rows: list[Listed]) -> dict[int, str]:
    """The ids of these experiments and of their earlier phases, by key.

    They are searched together, since one phase's stored answers can name another's records.
    """
    ids = {row.key: row.id for row in rows}
    for row in rows:
        earlier = PROGRESS.validate_json(row.progress).phase.earlier
        ids |= {key: earlier_id(row.id, number) for number, key in enumerate(earlier, 1)}
    return ids


def in_records(store: Store, ids: dict[int, str], unit: str) -> dict[int, list[Edit]]:
    """The edits by experiment. One that has the unit only in its state gets an empty list."""
    queries, keys = store.queries, list(ids)
    found: defaultdict[int, list[Edit]] = defaultdict(list)
    by_id: defaultdict[str, dict[str, str]] = defaultdict(dict)
    renamed = {key: by_id[public_id(name)] for key, name in ids.items()}
    former_ids = _former_ids(queries, keys, unit)
    pairs = [(key, unit) for key in keys]
    assignments = [row for row, _ in queries.assignments("unit", pairs) if row]
    for assignment in assignments:
        found[assignment.experiment].append(Edit(assignment, "unit", None))
    subjects = [(row.experiment, row.sequence) for row in assignments]
    for kept in queries.keyed(AsideRow, "subject", subjects):
        found[kept.experiment].append(Edit(kept, "content", _without_checksums(kept.content)))
    for post in _posts_named_after(queries, unit, pairs, subjects):
        renamed[post.experiment][post.id or ""] = name = f"erased-{secrets.token_hex(8)}"
        found[post.experiment].append(Edit(post, "id", name))
    for state in holding(queries, StateRow, keys, "progress", to_json(unit).decode()):
        if _is_listed(PROGRESS.validate_json(state.progress), unit):
            found.setdefault(state.experiment, [])
    for event in renamings(queries, keys, unit):
        found[event.experiment].append(Edit(event, "detail", None))
    texts = mention_texts(unit, {old for names in renamed.values() for old in names})
    texts.update(*(mention_texts(former) for ids in former_ids.values() for former in ids))
    for kind, column in ((CheckpointRow, "detail"), (ReplyRow, "body")):
        row: Any
        for row in holding(queries, kind, keys, column, *texts):
            if edit := _edit(
                row, column, [unit, *former_ids[row.experiment]], renamed[row.experiment]
            ):
                found[row.experiment].append(edit)
    return dict(found)


def _former_ids(queries: Queries, keys: Collection[int], unit: str) -> defaultdict[int, list[str]]:
    """By trial, the ids that a patient had before a correction. Earlier warnings hold those."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    for event in renamings(queries, keys, unit):
        key, former = event.experiment, detail_of(event)["previous"]
        if former and former != unit and not queries.assignments("unit", [(key, former)]):
            found[key].append(former)
    return found


def under_former_ids(store: Store, ids: dict[int, str], unit: str) -> list[Edit]:
    """The edits of webhook events that name a patient by a former id.

    They keep to the patient's own trial, since elsewhere that id may be someone else's.
    """
    edits = []
    for key, formers in _former_ids(store.queries, list(ids), unit).items():
        texts = {text for former in formers for text in mention_texts(former)}
        for row in deliveries_holding(store.queries, *texts):
            if row.experiment_id == ids[key] and (edit := _edit(row, "body", formers, {})):
                edits.append(edit)
    return edits


def _without_checksums(text: str) -> str:
    """A refused post is known by a checksum of its id, and the id may have held the unit's."""
    aside = ASIDE.validate_json(text)
    aside.refused = dict(enumerate(aside.refused.values()))
    return ASIDE.dump_json(aside).decode()


def in_deliveries(store: Store, unit: str) -> list[Edit]:
    rows = deliveries_holding(store.queries, *mention_texts(unit))
    return [edit for row in rows if (edit := _edit(row, "body", [unit], {}))]


def _edit(row: Row, column: str, units: list[str], renamed: dict[str, str]) -> Edit | None:
    clean = stored = from_json(getattr(row, column))
    for unit in units:
        clean = without(clean, unit, renamed)
    if isinstance(row, CheckpointRow) and row.event in ("answer", "phase"):
        # These are keyed by fields of the design, which a unit's name can only resemble.
        clean |= {name: stored[name] for name in ("value", "previous")}
    return None if clean == stored else Edit(row, column, to_json(clean).decode())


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
    return unit in progress.controls.overrides or unit in progress.placeholders
