"""What a change means for the experiment's conclusions."""

from enum import IntEnum


class Effect(IntEnum):
    """Each includes those before it, so a transaction's effect is the largest of its changes'."""

    NONE = 0
    """At most, records were added that no conclusion rests on."""
    STATE = 1
    """Something changed that has no record of its own."""
    OUTCOMES = 2
    """There are new data, so a look is due."""
    CORRECTION = 3
    """Data changed on which earlier looks rested."""
