"""Which columns may name the unit of a row. A likely one leads to a question if it repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from trackstop.transfer.files.cells.names import words_of
from trackstop.transfer.files.cells.numerals import MISSING
from trackstop.transfer.files.errors import Question, quoted

NO_UNIT = MISSING | {"nan", "undefined"}
_ONE_UNIT = frozenset(
    {"unit", "user", "visitor", "customer", "patient", "subject", "player", "participant"}
    | {"person", "member", "client", "account", "respondent", "recipient", "student"}
)
# These name a unit only together with a word such as "id": a device alone is a phone or a desktop.
_OWNERS = _ONE_UNIT | {"anonymous", "distinct", "cookie", "device", "browser"}
_ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "key", "hash", "number", "no", "name"})
_ALONE = _ONE_UNIT | {"id", "uid", "uuid", "guid", "email", "cookie", "usubjid", "subjid"}
_FEWEST_REPEATED = 10
_FRACTION = re.compile(r"-?\d*[.,]\d+")


def names_a_unit(header: str) -> bool:
    """True of user_id, userId, userid and Customer, but not of user_country or campaign_id."""
    words = words_of(header)
    if len(words) == 1:
        [word] = words
        return (
            word in _ALONE or word == "username" or (word.endswith("id") and word[:-2] in _OWNERS)
        )
    return bool(words & _OWNERS and words & _ID_WORDS) and words <= _OWNERS | _ID_WORDS | {"pseudo"}


def stays_in_one_arm(cells: Iterable[tuple[str, int]]) -> bool:
    """Whether many of a column's values repeat and none is in two arms, as ids are by design."""
    arms: defaultdict[str, list[int]] = defaultdict(list)
    for cell, arm in cells:
        if cell.strip().lower() not in NO_UNIT:
            arms[cell.strip()].append(arm)
    if any(len(set(each)) > 1 or _FRACTION.fullmatch(cell) for cell, each in arms.items()):
        return False
    repeated = Counter(each[0] for each in arms.values() if len(each) > 1)
    return sum(count >= _FEWEST_REPEATED for count in repeated.values()) >= 2


def about_repeats(cause: str, line: int, column: str, *, is_the_unit: bool) -> Question:
    """`is_the_unit` says whether `repeats` would apply to this column with no other option."""
    naming = "" if is_the_unit else f"unit_column={quoted(column)} and "
    return Question(
        cause,
        f"Pass {naming}repeats=first, last, sum or max to make one outcome of its rows, or "
        "repeats=separate if they are independent outcomes.",
        ("repeats",) if is_the_unit else ("repeats", "unit_column"),
        line,
        column,
        suggested={"unit_column": column},
    )
