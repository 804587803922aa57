"""A series is one number that is measured on each unit: the reward is 0, and the design's metrics
count from 1. These numbers are a storage format."""

from trackstop.design.model import Design
from trackstop.stats.families.base import Family

REWARD = 0


def families_of(design: Design) -> dict[int, Family]:
    return dict(enumerate([design.reward, *(metric.reward for metric in design.metrics)]))
