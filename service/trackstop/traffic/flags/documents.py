"""The flags document for each scope, rebuilt only when a feature has changed."""

import gzip
import hashlib
from typing import NamedTuple

from trackstop.experiments.records.cache import Cache
from trackstop.experiments.runtime.batcher import Batcher
from trackstop.storage.database import Database, reconnecting
from trackstop.storage.traffic import features

CACHED_BYTES = 128 * 2**20
MOST_WAITING = 100_000


class Document(NamedTuple):
    tag: str
    """A digest of the content, so every replica gives the same one."""
    body: bytes
    gzipped: bytes


class _Entry(NamedTuple):
    version: int
    id: str
    text: bytes


class Documents:
    """Every answer reflects all that any process committed before the request came. The requests
    that are waiting share one small query, which tells whether anything has changed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: dict[int, _Entry] = {}
        self._fingerprint = 0
        self._built: Cache[str, Document] = Cache(CACHED_BYTES)
        self._requests: Batcher[str, Document] = Batcher("flags", self._answer, MOST_WAITING)

    async def read(self, prefix: str) -> Document:
        """The document of the experiments whose ids start with the prefix."""
        return await self._requests.submit(prefix)

    async def close(self) -> None:
        await self._requests.close()

    def _answer(self, prefixes: list[str]) -> list[Document]:
        reconnecting(self._catch_up)
        found = {prefix: self._document(prefix) for prefix in set(prefixes)}
        return [found[prefix] for prefix in prefixes]

    def _catch_up(self) -> None:
        with self._database.read() as queries:
            if features.fingerprint(queries) == self._fingerprint:
                return
        with self._database.snapshot() as queries:
            versions, known = features.versions(queries), self._entries
            kept = {key: each for key, each in known.items() if versions.get(key) == each.version}
            fresh = {
                row.experiment: _Entry(row.version, name, f'"{name}":{row.content}'.encode())
                for name, row in features.stored(queries, versions.keys() - kept.keys())
            }
        changed = [*fresh.values(), *(known[key] for key in known.keys() - kept.keys())]
        for entry in changed:
            # One team's change leaves the other teams' documents as they are.
            for length in range(len(entry.id) + 1):
                self._built.pop(entry.id[:length])
        self._entries = {key: kept.get(key) or fresh[key] for key in versions}
        self._fingerprint = sum(versions.values())

    def _document(self, prefix: str) -> Document:
        if (document := self._built.get(prefix)) is None:
            texts = (each.text for each in self._entries.values() if each.id.startswith(prefix))
            body = b'{"features":{%b}}' % b",".join(texts)
            tag = hashlib.blake2b(body, digest_size=16).hexdigest()
            document = Document(tag, body, gzip.compress(body, 4, mtime=0))
            self._built.put(prefix, document, 500 + len(body) + len(document.gzipped))
        return document
