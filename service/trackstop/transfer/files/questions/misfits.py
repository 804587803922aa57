"""A value that the reward family refuses, with the option that could change how it was read."""

from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import FileError, Question, quoted
from trackstop.transfer.files.outcome import Outcome


class MisfitError(FileError):
    def __init__(self, cause: str, outcome: Outcome) -> None:
        super().__init__(cause, outcome.line, outcome.column)
        self._cause, self._outcome = cause, outcome

    def explained(self, header: Header, *, could_be_sums: bool) -> FileError:
        """It advises only an option that is not in force already, and that could help."""
        cause, outcome, place = self._cause, self._outcome, (self.line, self.column)
        if outcome.rows > 1:
            cause += f" It is the sum of this unit's {outcome.rows:,} rows."
            advice, suggested = "Pass repeats=max to take the largest.", {"repeats": "max"}
            return Question(cause, advice, ("repeats",), *place, suggested=suggested)
        if header.count is not None:
            name = header.names[header.count]
            cause += f" The row has a sum of {outcome.total} for a count of {outcome.count:,}."
            if outcome.count == 1:
                return FileError(f"{cause} Check it and the column {quoted(name)}.", *place)
            advice = "If the count is how many units had this reward, pass it as weight_column."
            suggested = {"weight_column": name}
            return Question(cause, advice, ("weight_column",), *place, suggested=suggested)
        if (
            could_be_sums
            and outcome.total > 1
            and header.weight is None
            and header.reward is not None
        ):
            advice = "If each row is a sum, pass count_column."
            return Question(cause, advice, ("count_column",), *place, headers=header.names)
        return FileError(cause, *place)
