"""The reader's errors, and how a file's own text appears in its message."""

from collections.abc import Mapping, Sequence

_LONGEST_VALUE = 40
_LONGEST_LIST = 20


class FileError(Exception):
    """A file that cannot be imported. The message gives the place, then the cause or the fix."""

    def __init__(self, cause: str, line: int | None = None, column: str | None = None) -> None:
        place = f"Line {line}" if column is None else f"Line {line}, column {quoted(column)}"
        super().__init__(cause if line is None else f"{place}: {cause}")
        self.line = line
        self.column = column


class Question(FileError):
    """A file that can be read in more than one way, or only once an option has been passed.

    The advice names the `options` in words. `suggested` has a likely value for some of them, and
    `headers` are the file's own, for an option that names a column.
    """

    def __init__(
        self,
        cause: str,
        advice: str,
        options: Sequence[str],
        line: int | None = None,
        column: str | None = None,
        *,
        suggested: Mapping[str, str] | None = None,
        headers: Sequence[str] = (),
    ) -> None:
        super().__init__(f"{cause} {advice}", line, column)
        self.cause, self.options = cause, tuple(options)
        self.suggested, self.headers = dict(suggested or {}), list(headers)


def quoted(text: str) -> str:
    """Shorten a value and escape its control characters, since messages reach terminals."""
    return repr(text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…")


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(quoted(name) for name in names[:_LONGEST_LIST])
    hidden = len(names) - _LONGEST_LIST
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
