"""How early in its window a unit's reward became known. An arm's speed is learnt from this."""

from collections.abc import Iterable

from trackstop.design.model import Design
from trackstop.design.window import combined
from trackstop.experiments.records.subject import Post
from trackstop.experiments.schemas.clock import SECOND

# Promptness is a whole number up to this, so that like units can still be added at once.
STEPS = 20


def promptness(design: Design, start: int, posts: Iterable[Post]) -> int:
    """For how many of the window's `STEPS` the reward was known, with its grace.

    A post counts from when it was stored, because it could steer nothing before then. Several
    posts are averaged by how much each changed the reward.
    """
    window, reward = design.window, None
    assert window is not None, "only a window has steps"
    span, changes, known = window.lifetime * SECOND, 0.0, 0.0
    for post in posts:
        if post.reward is not None:
            before = window.default_reward if reward is None else reward
            reward = combined(design.adding.reward, reward, post.reward)
            changes += abs(reward - before)
            known += abs(reward - before) * min(max(1 - (post.at - start) / span, 0), 1)
    return round(STEPS * known / changes) if changes else 0
