"""The temporary folder's room for uploads and downloads, shared among teams."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trackstop.experiments.scheduling.shares import Quota

MOST_BYTES = 8 * 2**30
# A transfer counts for at least this much, which also bounds the number of open files.
LEAST_BYTES = 32 * 2**20
# The database may be on the same disk, so transfers leave this much of it free.
LEFT_FREE = 64 * 2**20
# A file up to this size is always taken. The free space is read again each time that a file has
# grown by this much.
SMALL_FILE = 2**20


class Room:
    def __init__(self) -> None:
        self.quota = Quota(MOST_BYTES, "uploads and downloads")

    @contextmanager
    def for_a_transfer(self) -> Iterator[Callable[[int], None]]:
        """It gives a function to call with the file's size, before the file grows to it.

        That raises `BusyError` if the team has its part, and `OSError` if the disk is nearly full.
        """
        granted = SMALL_FILE

        def grow_to(size: int) -> None:
            nonlocal granted
            if size > granted:
                disk = shutil.disk_usage(tempfile.gettempdir())
                if disk.free < min(LEFT_FREE, disk.total // 8):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                raise_to(size + SMALL_FILE)
                granted = size + SMALL_FILE

        with self.quota.claim(LEAST_BYTES) as raise_to:
            yield grow_to
