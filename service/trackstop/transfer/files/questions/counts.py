"""Asks what a row stands for: one unit, a sum over many, or many units with one reward."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from statistics import mean, median

from trackstop.transfer.files.cells.names import folded, words_of
from trackstop.transfer.files.cells.numerals import is_number, readings
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import Question, quoted
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.questions.ids import about_repeats, stays_in_one_arm

_MOST_ROWS = 2000
_MOST_CELLS = 20_000
_LONGEST_CELL = 40
# A table of frequencies is narrow. A wide one that repeats its values holds measurements.
_MOST_OTHER_COLUMNS = 3

# Words in headers. They only ever lead to a question, never to a reading.
_COUNTS = {"count", "counts", "n", "freq", "frequency", "sample size"}
_PEOPLE = {"users", "visitors", "units", "people", "participants", "subjects", "patients"}
_PEOPLE |= {"customers", "recipients", "players"}
_TRAFFIC = {"visits", "sessions", "impressions", "views", "trials", "exposures", "sent", "sample"}
_ONE_UNIT = {"unit", "user", "userid", "uid", "visitor", "customer", "patient", "subject", "player"}
_LABELS = {"", "id", "index", "row", "rownames", "unnamed", "date", "day", "week", "month", "year"}
_LABELS |= {"hour", "time", "timestamp", "ts", "at", "round", "batch"}


class FirstRows:
    """A file's first outcomes, each with its row's cells. No arm gives more than half of the rows
    that there is room for, so that a file which is sorted by arm shows two arms too."""

    def __init__(self, header: Header) -> None:
        self._header = header
        read = {header.arm, *header.parameters, *header.number_positions}
        self._words = {at: words_of(name) for at, name in enumerate(header.names) if at not in read}
        self._rows: list[tuple[Outcome, list[str]]] = []
        self._by_arm: Counter[int] = Counter()
        self._room = min(_MOST_ROWS, max(2, _MOST_CELLS // len(header.names)))

    def add(self, outcome: Outcome, cells: list[str]) -> bool:
        """Keep a row, and say whether more are wanted."""
        if 2 * self._by_arm[outcome.arm] < self._room:
            self._by_arm[outcome.arm] += 1
            self._rows.append((outcome, [cell[:_LONGEST_CELL] for cell in cells]))
        return len(self._rows) < self._room

    def check(self) -> None:
        header = self._header
        if not self._rows:
            return
        if header.count is None:
            for position in self._unread_counts():
                raise self._question(
                    position,
                    "this looks like a number of units, but each row would count as one.",
                    "Pass count_column={0} if each reward is a sum over that many, "
                    "weight_column={0} if each of them had that reward, or each_row=unit if a row "
                    "is one unit.",
                    ("count_column", "weight_column", "each_row"),
                    "unit",
                )
        elif any(each.count > 1 for each, _ in self._rows) and self._are_frequencies(
            [each.count for each, _ in self._rows]
        ):
            raise self._question(
                header.count,
                "this looks like how many units had each reward, but the rewards would be read as "
                "sums.",
                "Pass weight_column={0} in place of count_column, or each_row=sum if they are "
                "sums.",
                ("weight_column", "each_row"),
                "sum",
            )

    def check_for_ids(self) -> None:
        """Ask about a column that behaves like repeated ids, whatever it is called."""
        header = self._header
        for position, words in self._words.items():
            cells = ((row[position], each.arm) for each, row in self._rows)
            may_be_id = position not in header.id_positions and not words & (_LABELS - {"", "id"})
            if may_be_id and header.names[position] and stays_in_one_arm(cells):
                cause = "many values repeat here, each within one arm, as the ids of units would."
                line, name = header.line or 1, header.names[position]
                raise about_repeats(cause, line, name, is_the_unit=False)

    def _question(
        self, position: int, cause: str, advice: str, options: tuple[str, ...], each_row: str
    ) -> Question:
        name, line = self._header.names[position], self._header.line or 1
        suggested = {"count_column": name, "weight_column": name, "each_row": each_row}
        return Question(
            cause, advice.format(quoted(name)), options, line, name, suggested=suggested
        )

    def _unread_counts(self) -> Iterator[int]:
        counting = _COUNTS | _PEOPLE | _TRAFFIC
        if any(words & _ONE_UNIT and words <= _ONE_UNIT | {"id"} for words in self._words.values()):
            return
        arms = [each.arm for each, _ in self._rows]
        rewards = [each.total for each, _ in self._rows]
        for position, words in sorted(self._words.items(), key=lambda x: not x[1] & counting):
            named = bool(words & counting)
            counts = self._whole_numbers(position, gaps=named)
            if not counts or max(counts) < (2 if len(arms) > 1 else 100):
                continue
            if not named and (words & _LABELS or max(counts) < 100 or len(arms) < 2):
                continue
            if len(set(arms)) == len(arms):
                fits = all(
                    r == int(r) and 0 <= r <= n for r, n in zip(rewards, counts, strict=True)
                )
                doubtful = named or (fits and max(rewards) > 1)
            elif self._are_frequencies(counts):
                doubtful = named or len(self._words) == 1
            else:  # Totals for each day. As single outcomes, they favour the arm with most people.
                doubtful = (max(rewards) > 1 and median(counts) >= 20) and (
                    folded(self._header.names[position]) in _COUNTS
                    or (bool(words & _PEOPLE) and _differ_by_arm(arms, counts))
                )
            if doubtful:
                yield position

    def _whole_numbers(self, position: int, *, gaps: bool) -> list[int]:
        """With `gaps`, up to half the cells may hold no number, and stand for the largest."""
        counts: list[int | None] = []
        for _, cells in self._rows:
            point, comma, unit = readings(cells[position])
            value = max(point or 0, comma or 0)
            missing = point is comma is None
            if unit or (missing and not gaps) or not 0 <= value < 10**15 or value != int(value):
                return []
            counts.append(None if missing else int(value))
        if 2 * counts.count(None) > len(counts):
            return []
        largest = max(count or 0 for count in counts)
        return [largest if count is None else count for count in counts]

    def _are_frequencies(self, counts: list[int]) -> bool:
        """Whether each arm, on each day or in each segment, lists the same few rewards once."""
        if len(self._words) > _MOST_OTHER_COLUMNS:
            return False
        groups: defaultdict[tuple[object, ...], dict[Decimal, int]] = defaultdict(dict)
        for (each, cells), count in zip(self._rows, counts, strict=True):
            labels = (
                cells[at]
                for at, words in self._words.items()
                if words & _LABELS - {"", "index", "row", "rownames", "unnamed"}
                or not is_number(cells[at])
            )
            group = groups[each.arm, *labels]
            if each.total in group:
                return False
            group[each.total] = count
        if 3 * len(groups) > 2 * len(counts) or len(set(counts)) == 1:
            return False
        values = set[Decimal]().union(*groups.values())
        shared = {value for value in values if sum(value in each for each in groups.values()) > 1}
        if len(groups) == 1:
            shared = values if values <= set(range(len(values) + 1)) else set()
        same_scale = 3 * len(shared) >= 2 * len(values)
        return (
            values <= {0, 1}
            or (same_scale and (len(shared) > 2 or max(counts) > 2 * min(counts)))
            or all(4 * each.get(Decimal(0), 0) > 3 * sum(each.values()) for each in groups.values())
        )


def _differ_by_arm(arms: list[int], counts: list[int]) -> bool:
    by_arm = defaultdict(list)
    for arm, count in zip(arms, counts, strict=True):
        by_arm[arm].append(count)
    means = [mean(each) for each in by_arm.values()]
    return max(means) > 1.2 * min(means)
