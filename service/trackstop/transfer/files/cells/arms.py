"""Turns a cell into the position of an arm."""

from collections.abc import Callable, Sequence

from trackstop.transfer.files.cells.names import Names
from trackstop.transfer.files.cells.numerals import readings
from trackstop.transfer.files.errors import FileError, listed, quoted

_CACHED_SPELLINGS = 30_000
_LONGEST_CACHED_SPELLING = 200


class Arms:
    """`mark_of` gives the decimal mark of a cell such as 1,000, or None to let either match."""

    def __init__(
        self, names: Sequence[str], mark_of: Callable[[str], str | None] = lambda _: None
    ) -> None:
        self.names = names
        self._mark_of = mark_of
        self._index = Names(names)
        self._cache: dict[str, int | None] = {name: at for at, name in enumerate(names)}

    def find(self, text: str) -> int | None:
        if text in self._cache:
            return self._cache[text]
        matches = self.matches(text)
        position = matches[0] if len(matches) == 1 else None
        if len(self._cache) < _CACHED_SPELLINGS and len(text) <= _LONGEST_CACHED_SPELLING:
            self._cache[text] = position
        return position

    def matches(self, text: str) -> list[int]:
        matches = self._index.find(text)
        if len(matches) == 1 and readings(text).in_doubt:
            return self._index.find(text, self._mark_of(text))
        return matches

    def error(self, text: str, line: int | None = None, column: str | None = None) -> FileError:
        """Explain why `find` gave nothing."""
        if matches := [self.names[position] for position in self.matches(text)]:
            cause = f"{quoted(text)} could be any of the arms {listed(matches)}. Spell it exactly."
            return FileError(cause, line, column)
        if not text.strip():
            cause = "the arm is empty."
        else:
            cause = f"{quoted(text)} is not an arm. The arms are {listed(self.names)}."
            if not text.isascii():
                cause += " If its letters look wrong, pass the file's encoding."
            for mark in ".,":
                for position in self._index.find(text, mark):
                    name = quoted(self.names[position])
                    cause += f" With decimal={mark} it would be {name}."
        if line is None:
            return FileError(cause)
        cause += " Correct it, or pass unknown_arms=skip to leave such rows out."
        return FileError(cause, line, column)
