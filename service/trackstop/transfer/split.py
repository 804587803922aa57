"""The split that the sender of a file meant its arms to have, as text that fits in a URL."""

from pydantic import TypeAdapter

from trackstop.design.arms import Split
from trackstop.design.model import Design
from trackstop.experiments.commands.records.summarize import checked_split
from trackstop.experiments.schemas.errors import InvalidError

_SPLIT: TypeAdapter[dict[str, float]] = TypeAdapter(Split)


def read_split(design: Design, text: str | None) -> dict[str, float] | None:
    """From `blue=9,green=1`, or from a JSON object if an arm's name has a comma."""
    if text is None:
        return None
    try:
        split = _SPLIT.validate_json(text) if text.startswith("{") else _from_pairs(text, design)
    except ValueError:
        detail = "name each arm once, with a share of 0 or more, as in blue=0.9,green=0.1"
        raise InvalidError("invalid_request", detail, "/split") from None
    return checked_split(design, split)


def _from_pairs(text: str, design: Design) -> dict[str, float]:
    pairs = [each.rpartition("=") for each in text.split(",")]
    shares = {
        name if name in design.positions else name.strip(): float(share) for name, _, share in pairs
    }
    if len(shares) < len(pairs):
        raise ValueError("an arm is named twice")
    return _SPLIT.validate_python(shares)
