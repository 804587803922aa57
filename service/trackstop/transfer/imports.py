"""Takes in a file: spools it to disk, and reads it where it cannot slow the service down."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterable
from pathlib import Path

from trackstop.design.model import Design
from trackstop.experiments.queries.experiments import head_of
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.runtime.workers import in_subprocess
from trackstop.experiments.schemas.errors import BusyError
from trackstop.transfer.files import Layout
from trackstop.transfer.files.formats.detection import is_compressed
from trackstop.transfer.import_file import ImportFile
from trackstop.transfer.parsing import Contents, Parse
from trackstop.transfer.split import read_split

MOST_IMPORTS = 8
# A thread that parses holds the interpreter's lock, and every request then waits its turn for
# it. Only a file that is read sooner than a process starts is worth that.
LARGEST_IN_THREAD = 64 * 2**10


class Imports:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._thread, self._process = asyncio.Lock(), asyncio.Lock()
        self.running = 0

    async def prepare(
        self,
        experiment_id: str,
        layout: Layout,
        content: AsyncIterable[bytes],
        split: str | None = None,
    ) -> ImportFile:
        """The command that commits the file. What can be refused without reading it is."""
        key, design = await self._service.read(_design, experiment_id)
        shares = read_split(design, split)
        if self.running >= MOST_IMPORTS:
            detail = f"{MOST_IMPORTS} imports are running or waiting. Retry shortly."
            raise BusyError("importer_busy", detail)
        self.running += 1
        try:
            with tempfile.TemporaryDirectory(prefix="trackstop-import-") as folder:
                path = Path(folder, "upload")
                options = layout.model_dump_json(exclude_none=True) + (split or "")
                fingerprint = await _spool(content, options, path)
                parse = Parse(
                    path,
                    layout,
                    design.names,
                    design.reward,
                    design.sampling.escalates,
                    design.metrics,
                    design.space,
                )
                contents = await self._read(parse)
                return ImportFile(experiment_id, key, layout, contents, fingerprint, split=shares)
        finally:
            self.running -= 1

    async def _read(self, parse: Parse) -> Contents:
        if _is_light(parse.path):
            async with self._thread:
                return await asyncio.to_thread(parse.run)
        async with self._process:
            return await in_subprocess(parse.run)


def _design(store: Store, experiment_id: str) -> tuple[int, Design]:
    key = head_of(store.queries, experiment_id).key
    return key, stored_design(store.queries.experiment(key).design)


async def _spool(content: AsyncIterable[bytes], options: str, path: Path) -> str:
    """Write the file, and give the request's fingerprint, which is stored with its answer."""
    digest = hashlib.sha256(options.encode())
    try:
        with path.open("wb") as spool:
            async for chunk in content:
                digest.update(chunk)
                await asyncio.to_thread(spool.write, chunk)
    except OSError as error:
        detail = f"The file cannot be held in the server's temporary folder: {error.strerror}."
        raise BusyError("no_room_for_file", detail) from error
    return f"import-{digest.hexdigest()[:32]}"


def _is_light(path: Path) -> bool:
    with path.open("rb") as stream:
        return not is_compressed(stream.read(4)) and path.stat().st_size <= LARGEST_IN_THREAD
