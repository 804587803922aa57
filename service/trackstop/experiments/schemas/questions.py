"""What the refusal of a file asks its sender."""

from trackstop.stats.reply import ReplyBody


class OptionToPass(ReplyBody):
    name: str
    """A query parameter of the import."""
    values: list[str]
    """The values that would answer the question. Empty if the sender must supply one."""


class FileQuestion(ReplyBody):
    """A doubt about a file, which sending it again with one or more of the options settles."""

    cause: str
    """What is in doubt, in words, without the place or the advice."""
    line: int | None
    column: str | None
    options: list[OptionToPass]
    headers: list[str]
    """The file's first 200 headers, if the question is which column holds what."""
