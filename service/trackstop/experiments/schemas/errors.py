"""Why a request was not carried out."""

from trackstop.experiments.schemas.questions import FileQuestion


class RequestError(Exception):
    """`code` is stable, and `pointer` is the JSON Pointer of the field at fault."""

    def __init__(self, code: str, detail: str, pointer: str | None = None) -> None:
        super().__init__(code, detail, pointer)
        self.code, self.detail, self.pointer = code, detail, pointer
        self.others: list[RequestError] = []
        """Further faults of the same request."""
        self.question: FileQuestion | None = None
        self.noted = False
        """Whether the refusal itself has raised a warning, which must be saved."""


class InvalidError(RequestError):
    """The request can never succeed as it is."""


class ForbiddenError(RequestError):
    """The caller's key does not reach that far."""


class NotFoundError(RequestError):
    pass


class ConflictError(RequestError):
    """The request contradicts what has been recorded."""


class BusyError(RequestError):
    """The same request may succeed shortly."""


def unknown_experiment(experiment_id: str) -> NotFoundError:
    return NotFoundError("unknown_experiment", f"There is no experiment {experiment_id!r}.")


def experiment_archived(pointer: str | None = None) -> ConflictError:
    detail = "The experiment is archived: its units are gone, and its totals are final."
    return ConflictError("experiment_archived", detail, pointer)


def not_a_trial() -> ConflictError:
    detail = (
        "Only a trial under a dose rule, such as boin, has cohorts, patients and a budget that "
        "can be amended. For another budget, clone the experiment."
    )
    return ConflictError("not_a_trial", detail)
