"""How early in its window a unit's reward became known. An arm's speed is learnt from this."""

from collections.abc import Iterable

from trackstop.design.window import Window
from trackstop.experiments.records.subject import Post
from trackstop.experiments.schemas.clock import SECOND

# Promptness is a whole number up to this, so that like units can still be added at once.
STEPS = 20


def promptness(window: Window, start: int, posts: Iterable[Post]) -> int:
    """For how many of the window's `STEPS` the reward was known, with its grace.

    A post counts from when it was stored, because it could steer nothing before then. Several
    amounts are averaged by their size.
    """
    span = (window.seconds + window.grace_seconds) * SECOND
    total = known = 0.0
    for post in posts:
        if post.reward is not None:
            size = abs(post.reward - window.default_reward)
            total += size
            known += size * min(max(1 - (post.at - start) / span, 0), 1)
    return round(STEPS * known / total) if total else 0
