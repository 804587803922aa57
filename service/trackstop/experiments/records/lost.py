"""An outcome that named only its arm, and was refused.

It has no unit beside which it could be kept, and no assignment that would show it to be missing.
So it is kept on its own among the asides, under a negative number that no subject can have.
"""

from dataclasses import dataclass
from hashlib import blake2b

from pydantic import TypeAdapter

from trackstop.experiments.records.counting import Counter, Facts, Stage
from trackstop.experiments.records.moments import Moments

UNREAD = "unread"
"""The name of the sum that counts the refused rows whose values could not be read."""


@dataclass
class Lost:
    """The field names are a storage format."""

    arm: int
    period: int
    """The start of the period of outcomes by arm that it would have counted in."""
    values: tuple[float | None, ...]
    """By series, as posted. It is empty if the row could not be read."""
    resendings: int
    """`Progress.resendings` when it was refused. It is in question until that number rises."""
    times: int = 1
    """Equal posts with no id are kept as one."""

    def moments(self, counter: Counter) -> Moments:
        """It is a refused post if its values are known, and otherwise a unit with no outcome."""
        if not self.values:
            return Moments({"units": self.times, UNREAD: self.times})
        facts = Facts(Stage.UNASSIGNED, (None,) * len(self.values), refused=self.values)
        return Moments().add(counter.moments(facts), self.times)


def number_for(name: object) -> int:
    """A checksum of a post's id, or of its content if it has none. No caller's id is kept."""
    return -1 - (int.from_bytes(blake2b(repr(name).encode(), digest_size=8).digest()) >> 12)


LOST = TypeAdapter(Lost)
