"""Erasing a unit's identifier. Its assignment and outcomes stay, as those of nobody in particular.

The search runs in a reader. The writer only changes the few rows that were found.
"""

from contextlib import suppress
from dataclasses import dataclass

from trackstop.experiments.commands.base import Job, Reply
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.schemas.errors import BusyError, NotFoundError
from trackstop.experiments.schemas.teams import Erased
from trackstop.storage.phases import public_id
from trackstop.storage.teams.erasure import rewrite
from trackstop.teams import erasure_search, stream_erasure
from trackstop.teams.erasure_search import Edit
from trackstop.teams.principal import Principal

MOST_PASSES = 4


class Erasures:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def erase(self, unit: str, caller: Principal) -> Erased:
        """The stream comes last, so that a retry after a failure still finds the linked ids."""
        service, prefix = self._service, caller.prefix
        ids = await service.read_within(prefix, stream_erasure.ids_of, unit)
        # An inbox may hold the ids too, and reading an experiment empties it.
        for name in await service.read_within(prefix, lambda store: store.queries.stale()):
            with suppress(NotFoundError):
                await service.poll(name)
        for name in await service.read_within(prefix, stream_erasure.listening):
            with suppress(NotFoundError):
                await service.write(stream_erasure.KeepOpenOutcomes(name, ids))
        erased = [name for each in ids for name in await self._erase_id(each, caller)]
        await service.write(stream_erasure.EraseFromStream(ids, prefix))
        return Erased(experiments=sorted({*map(public_id, erased)}))

    async def _erase_id(self, unit: str, caller: Principal) -> list[str]:
        erased: list[str] = []
        service, before = self._service, None
        while rows := await service.read_within(
            caller.prefix, erasure_search.experiments_before, before
        ):
            page = erasure_search.with_earlier_phases(rows)
            # This comes first, because erasing a patient forgets the ids that they once had.
            edits = await service.read_within(
                caller.prefix, erasure_search.under_former_ids, page, unit
            )
            if edits:
                await service.write(Rewrite(edits))
            erased += await self._erase_from(page, unit, caller.name)
            before = rows[-1].key
        edits = await service.read_within(caller.prefix, erasure_search.in_deliveries, unit)
        if edits:
            await service.write(Rewrite(edits))
        return erased

    async def _erase_from(self, ids: dict[int, str], unit: str, author: str) -> set[str]:
        """Search again after each change, for what was written in between."""
        erased: set[str] = set()
        for _ in range(MOST_PASSES):
            found = await self._service.read(erasure_search.in_records, ids, unit)
            if not found:
                return erased
            for key, edits in found.items():
                await self._service.write(Erase(ids[key], key, unit, edits, author))
                erased.add(ids[key])
            ids = {key: ids[key] for key in found}
        raise BusyError("unit_in_use", "The unit is still being sent. Stop that, and retry.")


@dataclass
class Rewrite(Job):
    edits: list[Edit]

    def run(self, store: Store) -> Reply:
        for edit in self.edits:
            rewrite(store.transaction, *edit)
        return Reply("")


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
        Rewrite(self.edits).run(store)
        # Loaded after the edits. Its new revision makes every process load it again.
        experiment = Experiment.load(store, self.key)
        progress = experiment.progress
        progress.controls.overrides.pop(self.unit, None)
        if self.unit in progress.placeholders:
            progress.placeholders.remove(self.unit)
        experiment.record("erasure", self.author)
        experiment.save(Effect.STATE)
        return Reply("")
