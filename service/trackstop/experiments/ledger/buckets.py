"""Where the buckets of a round for SDKs start from."""

from typing import TYPE_CHECKING

from trackstop.experiments.ledger.rounds import Round
from trackstop.storage.rows import RoundRow
from trackstop.targeting.hash import seed_for
from trackstop.targeting.ranges import Ranges

if TYPE_CHECKING:
    from trackstop.experiments.ledger.ledger import Ledger


def buckets_so_far(ledger: "Ledger") -> tuple[str, Ranges]:
    """The salt and the ranges of the last round, or else a new salt.

    The salt holds the key, so that an id that is created again splits its units afresh. A new
    phase keeps it, and with it the SDKs' sticky arms, unless everyone is drawn again.
    """
    last, phase, queries = ledger.rounds[-1:], ledger.progress.phase, ledger.store.queries
    if not last and phase.kept:
        last = [*map(Round, queries.latest(RoundRow, phase.earlier[-1]))]
    if last and last[0].detail.salt:
        return last[0].detail.salt, last[0].detail.ranges
    return seed_for("arms", ledger.design.seed, queries.experiment(ledger.key).id, ledger.key), ()
