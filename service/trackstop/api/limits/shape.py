"""Counts a JSON body's values as it arrives, without parsing it.

Parsing and checking cost time and memory by the value, and a megabyte can hold half a million.
"""

import numpy as np

from trackstop.api.problems import ProblemError

MOST_VALUES = 500_000
MOST_MEMBERS = 16_384
_OTHER_BYTES = bytes(set(range(256)).difference(b'"{}[],'))
_AS_LISTS = bytes.maketrans(b"{}", b"[]")
_FLAT_AND_TOO_LONG = b"," * MOST_MEMBERS


class Shape:
    def __init__(self) -> None:
        self.values = 0
        self._marks = bytearray()
        """The brackets and commas that are outside strings."""
        self._in_string = self._escaping = False

    def add(self, chunk: bytes) -> None:
        if self._escaping or b"\\" in chunk:
            chunk = (b"\\" * self._escaping + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
            self._escaping = chunk.endswith(b"\\")
        # Two quotes with no mark between them change nothing, and most strings leave just that.
        pieces = chunk.translate(_AS_LISTS, _OTHER_BYTES).replace(b'""', b"").split(b'"')
        marks = b"".join(pieces[self._in_string :: 2])
        self._in_string ^= len(pieces) % 2 == 0
        self._marks += marks
        self.values += len(marks) - marks.count(b"]")
        if self.values > MOST_VALUES or len(self._marks) > 2 * MOST_VALUES:
            raise _refusal(f"The body may hold at most {MOST_VALUES:,} values.")
        if _FLAT_AND_TOO_LONG in self._marks[-len(marks) - MOST_MEMBERS :]:
            raise _too_wide()

    def finish(self) -> None:
        if self.values <= MOST_MEMBERS:
            return
        marks = np.frombuffer(self._marks, np.uint8)
        opens, closes = marks == ord("["), marks == ord("]")
        depths = np.cumsum(opens.astype(np.int8) - closes, dtype=np.int32).astype(np.uint8)
        # Sorted by depth, each opening bracket is followed by its own commas.
        starts = np.flatnonzero(opens[~closes][np.argsort(depths[~closes], kind="stable")])
        if np.diff(starts, append=self.values).max(initial=0) > MOST_MEMBERS:
            raise _too_wide()


def _too_wide() -> ProblemError:
    return _refusal(
        f"A list or object in the body has over {MOST_MEMBERS:,} members. A batch takes at most "
        "10,000 items, and a design as many arms."
    )


def _refusal(detail: str) -> ProblemError:
    return ProblemError(422, "invalid_request", detail)
