"""What a change means for the experiment's conclusions."""

from enum import IntEnum


class Effect(IntEnum):
    """Each includes those before it, so a transaction's effect is the largest of its changes'."""

    NONE = 0
    """At most, records were added that no conclusion rests on."""
    STATE = 1
    """Something changed that has no record of its own."""
    OUTCOMES = 2
    """There are new outcomes. The look at them may wait until it is due."""
    URGENT = 3
    """A look is due now, because someone is waiting for what the data show."""
    CORRECTION = 4
    """Data or settings changed on which earlier looks rested."""
