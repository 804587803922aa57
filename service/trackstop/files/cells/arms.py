"""Turns a cell into the position of an arm."""

from collections.abc import Sequence

from trackstop.files.cells.names import Names
from trackstop.files.errors import FileError, listed, quoted

_CACHED_SPELLINGS = 30_000
_LONGEST_CACHED_SPELLING = 200


class Arms:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._index = Names(names)
        self._cache = {name: position for position, name in enumerate(names)}

    def find(self, text: str) -> int | None:
        position = self._cache.get(text)
        if position is None and len(matches := self._index.find(text)) == 1:
            position = matches[0]
            if len(self._cache) < _CACHED_SPELLINGS and len(text) <= _LONGEST_CACHED_SPELLING:
                self._cache[text] = position
        return position

    def error(self, text: str, line: int | None = None, column: str | None = None) -> FileError:
        """Explain why `find` gave nothing."""
        if matches := [self.names[position] for position in self._index.find(text)]:
            cause = f"{quoted(text)} could be any of the arms {listed(matches)}. Spell it exactly."
        elif not text.strip():
            cause = "the arm is empty. Fill it in, or delete the row if it is not an outcome."
        else:
            cause = f"{quoted(text)} is not an arm. The arms are {listed(self.names)}."
            if not text.isascii():
                cause += " If its letters look wrong, pass the file's encoding."
        return FileError(cause, line, column)
