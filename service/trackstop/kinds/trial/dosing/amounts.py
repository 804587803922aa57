"""Reading a dose's amount from its name, so that doses in the wrong order can be refused."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# Each unit's dimension and size. A micro sign reads as the Greek letter after normalisation.
_UNITS = {
    **dict.fromkeys(("μg", "ug", "mcg", "microgram", "micrograms"), ("g", 1e-06)),
    **dict.fromkeys(("mg", "mgs", "milligram", "milligrams"), ("g", 0.001)),
    **dict.fromkeys(("g", "gram", "grams"), ("g", 1.0)),
    "ng": ("g", 1e-9),
    **{name: ("l", size) for name, size in (("μl", 1e-6), ("ul", 1e-6), ("ml", 1e-3), ("l", 1.0))},
    **{name: ("iu", size) for name, size in (("u", 1.0), ("iu", 1.0), ("miu", 1e6))},
    **{name: ("gy", size) for name, size in (("cgy", 1e-2), ("gy", 1.0))},
    **{name: ("bq", size) for name, size in (("kbq", 1e3), ("mbq", 1e6), ("gbq", 1e9))},
}
_GROUPED = r"[1-9]\d{0,2}(?:[, '’]\d{3})+(?!\d)(?:\.\d+)?"
_NUMBER = re.compile(
    rf"(?:(?P<grouped>{_GROUPED})|(?P<plain>\d*[.,]?\d+))"
    r"(?:(?:e|\s*[x×*]\s*10\^?)(?P<power>[-+]?\d{1,2}))?"
    r"(?:\s*(?P<unit>[^\W\d_]+))?"
)


class Amount(NamedTuple):
    value: float
    scale: tuple[str, ...]
    """Two amounts can be compared only if these are equal: mg with g, but not with mg/kg."""


def _plain(name: str) -> str:
    """With one spelling for a power of ten, for "per" and for a day."""
    text = unicodedata.normalize("NFKC", re.sub("(?<=10)(?=[⁰¹²³⁴-⁹])", "^", name))
    text = text.casefold().replace("−", "-").strip().removesuffix(".")
    text = re.sub(r"(?<![\d.,x×*])(?<![x×*] )10\^", "1e", text)
    return re.sub(r"/\s*d\b", "/day", re.sub(r"\bper\b", "/", text))


def amount_in(name: str) -> Amount | None:
    """None if the name has no number, or several that could each be the amount.

    A comma before exactly three digits groups thousands, unless it follows a lone 0. Any other
    comma is a decimal mark.
    """
    text = _plain(name)
    numbers = [each for each in _NUMBER.finditer(text) if "/" not in text[: each.start()]]
    measured = [each for each in numbers if each["unit"] in _UNITS]
    if len(measured or numbers) != 1:
        return None
    (found,) = measured or numbers
    digits = re.sub("[, '’]", "", found["grouped"] or "") or found["plain"].replace(",", ".")
    value = float(f"{digits}e{found['power'] or 0}")
    before, after = text[: found.start()], re.sub(r"\(.*\)|[\s^)]", "", text[found.end() :])
    if measured:
        dimension, size = _UNITS[found["unit"]]
        return Amount(value * size, (dimension, after))
    if before == "-" or before.endswith(" -"):
        value, before = -value, before[:-1]
    # In a name such as DL-1, the hyphen may or may not be a minus sign.
    return (
        None
        if before.endswith("-")
        else Amount(value, (before.strip(), found["unit"] or "", after))
    )


def _parts(name: str) -> list[Amount]:
    """A name's amount, or that of each drug in a combination such as "A 20 mg + B 5 mg"."""
    parts = re.split(r"(?<!\de)\+", _plain(name))
    found = [
        Amount(amount.value, (*amount.scale, re.split(r"[\d.]", part)[0].strip()))
        for part in parts
        if (amount := amount_in(part))
    ]
    if len(found) == len(parts) > 1:
        return found
    return [amount] if (amount := amount_in(name)) else []


def check_rising(names: Sequence[str], amounts: Sequence[float | None]) -> None:
    """Raise ValueError unless the doses rise. Their names are read unless all have an amount.

    A combination rises if any of its drugs does.
    """
    stated = [[] if each is None else [Amount(each, ())] for each in amounts]
    for readings in (stated, [] if all(stated) else list(map(_parts, names))):
        last: dict[tuple[tuple[str, ...], ...], tuple[list[Amount], str]] = {}
        for name, parts in zip(names, readings, strict=False):
            scales = tuple(each.scale for each in parts)
            before, earlier = last.get(scales, ([], ""))
            pairs = zip(before, parts, strict=False)
            if before and all(new.value <= old.value + 1e-9 * abs(old.value) for old, new in pairs):
                cure = "" if readings is stated else ", or give every dose an amount"
                raise ValueError(
                    f"{name!r} comes after {earlier!r}, but is not a higher dose. List the doses "
                    f"from the lowest to the highest{cure}"
                )
            last[scales] = parts, name
