"""Stored designs. A space's new point or a trial's added dose takes the next arm's position."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json, to_json

from trackstop.design.arms import Arm
from trackstop.design.model import Design
from trackstop.experiments.records.cache import Cache, parsed_size
from trackstop.storage.queries import Queries
from trackstop.storage.rows import PointRow, TrialEventRow

_designs: Cache[str, Design] = Cache(32 * 2**20)


def stored_design(text: str) -> Design:
    """As it was created. To name a record's arm, use `with_points`."""
    if (design := _designs.get(text)) is None:
        _designs.put(text, design := Design.model_validate_json(text), parsed_size(text))
    return design


def answered(text: str, answers: Mapping[str, Any]) -> str:
    """The text of a design, with the fields that a `PATCH` has given it since."""
    return to_json(from_json(text) | dict(answers)).decode() if answers else text


def with_points(queries: Queries, key: int, text: str) -> Design:
    """The design with the arms that the records refer to. A space's first is its fallback."""
    design = stored_design(text)
    if design.sampling.escalates:
        added = queries.rows(TrialEventRow, key, event="add_dose")
        arms = [Arm.model_validate(from_json(row.detail or "")["dose"]) for row in added]
        return design.with_arms((*design.arms, *arms)) if arms else design
    if design.space is None:
        return design
    return design.extended(
        [design.fallback_arm, *(row.name for row in queries.rows(PointRow, key))]
    )
