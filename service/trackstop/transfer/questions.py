"""Turns the reader's errors into refusals, with each question as fields that a form can show."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from trackstop.experiments.schemas.errors import BusyError, InvalidError
from trackstop.experiments.schemas.questions import FileQuestion, OptionToPass
from trackstop.transfer.files import FileError, Layout, Question

MOST_NAMES = 200
LONGEST_NAME = 200


@contextmanager
def refusing_bad_files() -> Iterator[None]:
    try:
        yield
    except FileError as error:
        refusal = InvalidError("invalid_file", str(error))
        if isinstance(error, Question):
            refusal.question = _as_fields(error)
        raise refusal from None
    except OSError as error:
        detail = f"The file cannot be read in the server's temporary folder: {error}."
        raise BusyError("no_room_for_file", detail) from None


def shown(name: str) -> str:
    """A header that can go into an answer, even if it is huge or holds half a surrogate pair."""
    return name.strip()[:LONGEST_NAME].encode(errors="replace").decode()


def _as_fields(question: Question) -> FileQuestion:
    return FileQuestion(
        cause=question.cause,
        line=question.line,
        column=question.column and shown(question.column),
        options=[
            OptionToPass(name=name, values=_values(question, name)) for name in question.options
        ],
        headers=[shown(name) for name in question.headers if name.strip()][:MOST_NAMES],
    )


def _values(question: Question, option: str) -> list[str]:
    if option in question.suggested:
        return [shown(question.suggested[option])]
    forms = get_args(Layout.model_fields[option].annotation)
    return [value for form in forms for value in get_args(form)]
