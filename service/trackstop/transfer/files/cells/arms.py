"""Turns a cell into the position of an arm."""

from collections.abc import Callable, Sequence

from trackstop.transfer.files.cells.names import Names
from trackstop.transfer.files.cells.numerals import readings
from trackstop.transfer.files.errors import FileError, Question, listed, quoted
from trackstop.transfer.files.formats.table import UNCALCULATED, uncalculated
from trackstop.transfer.files.formats.text import DAMAGED, ENCODING_ADVICE

SKIP_ADVICE = "Correct it, or pass unknown_arms=skip to leave such rows out."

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

    def why_not(self, text: str) -> str:
        """Explain why `find` gave nothing."""
        if matches := [self.names[position] for position in self.matches(text)]:
            return f"{quoted(text)} could be any of the arms {listed(matches)}. Spell it exactly."
        if not text.strip():
            return "the arm is empty."
        cause = f"{quoted(text)} is not an arm. The arms are {listed(self.names)}."
        for mark in ".,":
            for position in self._index.find(text, mark):
                cause += f" With decimal={mark} it would be {quoted(self.names[position])}."
        return cause

    def error(self, text: str, line: int, column: str) -> FileError:
        """The refusal of a cell for which `find` gave nothing."""
        if text == UNCALCULATED:
            return uncalculated(line, column)
        cause = self.why_not(text)
        if self.matches(text):
            return FileError(cause, line, column)
        if DAMAGED in text:
            return Question(cause, ENCODING_ADVICE, ("encoding",), line, column)
        advice, options = SKIP_ADVICE, ["unknown_arms"]
        if any(self._index.find(text, mark) for mark in ".,"):
            options.insert(0, "decimal")
        if not text.isascii():
            advice = f"If its letters look wrong, pass the file's encoding. {advice}"
            options.append("encoding")
        return Question(cause, advice, options, line, column)
