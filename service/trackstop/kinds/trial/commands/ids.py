"""Keeping one patient from being enrolled twice under two spellings of their id."""

import re
from collections.abc import Iterable
from functools import lru_cache

from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.kinds.trial.running.roster import MOST_RECORDED, Roster


class Spellings:
    """The ids in use, other than those of voided patients and of the one being renamed."""

    def __init__(
        self, roster: Roster, others: Iterable[str] = (), *, but: Subject | None = None
    ) -> None:
        units = [each.unit for each in roster.treated() if each is not but]
        self._units = {_plain(unit): unit for unit in (*units, *others) if unit}

    def add(self, unit: str | None, pointer: str = "/unit") -> None:
        """Refuse a new patient's id if it is another spelling of one that is in use."""
        if unit is not None and (twin := self._units.setdefault(_plain(unit), unit)) != unit:
            raise ConflictError(
                "patients_may_repeat",
                f"{unit!r} looks like the patient {twin!r}, spelt another way. Spell it as before "
                "or, if this is someone else, give them another id.",
                pointer,
            )


@lru_cache(maxsize=4 * MOST_RECORDED)
def _plain(unit: str) -> str:
    """The id without what a typist or a spreadsheet may add or drop.

    That is case, spaces, leading zeros, a final .0 and separators. One separator stays between two
    numbers, because 1-11 and 11-1 are two patients.
    """
    text = re.sub(r"\s|(?<!\d)0+(?=\d)|[.,]0+$", "", unit.casefold())
    return re.sub(r"(?<!\d)-|-(?!\d)", "", re.sub(r"[-–_/.]+", "-", text))
