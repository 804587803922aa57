"""Takes in a file: spools it to disk, and reads it where it cannot slow the service down."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from trackstop.design.model import Design
from trackstop.experiments.queries.experiments import head_of
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.schemas.errors import BusyError
from trackstop.transfer.files import Layout
from trackstop.transfer.import_file import ImportFile
from trackstop.transfer.parsing import Contents, Parse
from trackstop.transfer.room import Room
from trackstop.transfer.split import read_split


@dataclass
class Upload:
    """A file that is still to arrive. However slowly it does, it holds only its room on disk."""

    experiment_id: str
    layout: Layout
    content: AsyncIterable[bytes]
    split: str | None = None

    async def prepare(
        self,
        service: Service,
        room: Room,
        compute: Callable[[Callable[[], Contents]], Awaitable[Contents]],
    ) -> ImportFile:
        """The command that commits the file. What can be refused without reading it is."""
        name, layout = self.experiment_id, self.layout
        key, design = await service.read(_design, name)
        shares = read_split(design, self.split)
        with room.for_a_transfer() as grow_to, ExitStack() as stack:
            try:
                folder = tempfile.TemporaryDirectory(prefix="trackstop-import-")
                path = Path(stack.enter_context(folder), "upload")
                fingerprint = await self._spool(path, grow_to)
            except OSError as error:
                detail = (
                    f"The file cannot be held in the server's temporary folder: {error.strerror}."
                )
                raise BusyError("no_room_for_file", detail) from error
            parse = Parse(
                path,
                layout,
                design.names,
                design.reward,
                design.sampling.escalates,
                design.metrics,
                design.space,
            )
            contents = await compute(parse.run)
        return ImportFile(name, key, layout, contents, fingerprint, split=shares)

    async def _spool(self, path: Path, grow_to: Callable[[int], None]) -> str:
        """Write the file, and give the request's fingerprint, which is stored with its answer."""
        options = self.layout.model_dump_json(exclude_none=True) + (self.split or "")
        digest = hashlib.sha256(options.encode())
        with path.open("wb") as spool:
            async for chunk in self.content:
                grow_to(spool.tell() + len(chunk))
                digest.update(chunk)
                await asyncio.to_thread(spool.write, chunk)
        return f"import-{digest.hexdigest()[:32]}"


def _design(store: Store, experiment_id: str) -> tuple[int, Design]:
    key = head_of(store.queries, experiment_id).key
    return key, stored_design(store.queries.experiment(key).design)
