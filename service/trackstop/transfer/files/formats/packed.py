"""Files that are compressed with gzip."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from trackstop.transfer.files.errors import FileError

SIGNATURE = b"\x1f\x8b"
MAX_UNPACKED_BYTES = 512 * 2**20


@contextmanager
def unpacked(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The stream itself or, if it is compressed, a temporary file with what it holds."""
    if not _is_packed(stream):
        yield stream
        return
    with tempfile.TemporaryFile() as plain, gzip.GzipFile(fileobj=stream, mode="rb") as packed:
        try:
            while block := packed.read(1 << 18):
                if plain.tell() + len(block) > MAX_UNPACKED_BYTES:
                    raise FileError(
                        f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} "
                        "MiB. Split it, or send totals."
                    )
                plain.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FileError("The file is a damaged or incomplete gzip file.") from error
        if _is_packed(plain):
            raise FileError("The file is compressed with gzip twice. Unpack it once.")
        yield plain


def _is_packed(stream: BinaryIO) -> bool:
    stream.seek(0)
    start = stream.read(len(SIGNATURE))
    stream.seek(0)
    return start == SIGNATURE
