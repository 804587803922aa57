"""A design under several scenarios, beside the designs that reviewers compare it with."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from trackstop.design.model import Design
from trackstop.experiments.schemas.requests import Title
from trackstop.kinds.trial.dosing.amounts import check_rising
from trackstop.kinds.trial.dosing.base import DoseRule
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.planning.characteristics import MOST_RUNS, Simulation, characteristics
from trackstop.simulation.results import Characteristics
from trackstop.stats.part import Part
from trackstop.stats.values import Count, Number

MOST_SCENARIOS = 20
# The first two of these that are not the design itself.
RIVALS = ("three_plus_three", "crm", "boin")

Rates = tuple[Annotated[Number, Field(ge=0, le=1)], ...]


class Truth(Part):
    name: Title | None = None
    means: Rates
    """Each dose's true toxicity rate."""
    responses: Rates | None = None


class Study(Clinic):
    title: Title | None = None
    design: Design
    scenarios: tuple[Truth, ...] = Field(min_length=1, max_length=MOST_SCENARIOS)
    runs: Annotated[Count, Field(ge=2, le=MOST_RUNS)] = 10_000
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**63)] = 0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not self.design.sampling.escalates:
            raise ValueError("a protocol needs a dose goal with a dose rule, such as boin")
        check_rising(self.design.names, [arm.amount for arm in self.design.arms])
        for number, truth in enumerate(self.scenarios, 1):
            if len(truth.means) != len(self.design.arms):
                raise ValueError(
                    f"scenario {number} needs a rate for each of the {len(self.design.arms)} doses"
                )
            self.clinic(truth).check_suits(self.design.protocol)
        return self

    def clinic(self, truth: Truth) -> Clinic:
        given = {name: getattr(self, name) for name in Clinic.model_fields}
        return Clinic(**given | {"responses": truth.responses or self.responses})

    @property
    def has_cohorts(self) -> bool:
        """Whether it matters if they are cut short."""
        return self.design.protocol.cohort_size > 1

    @cached_property
    def rivals(self) -> list[Design]:
        """They share the design's settings where they can. 3+3 has its own cohorts and no
        budget."""
        own, protocol = self.design.sampling, self.design.protocol
        assert isinstance(own, DoseRule)
        found = []
        for rule in [each for each in RIVALS if each != own.rule][:2]:
            size, budget = (
                (3, None) if rule == RIVALS[0] else (own.cohort_size, protocol.max_patients)
            )
            sampling = {"rule": rule, "start": own.start, "cohort_size": size, "cut": own.cut}
            if rule == "crm":
                sampling["skeleton"] = getattr(own, "skeleton", None)
            shared = self.design.model_dump(include={"arms", "goal", "seed"})
            found.append(
                Design.model_validate(shared | {"sampling": sampling, "max_observations": budget})
            )
        return found


class Result(NamedTuple):
    design: Design
    figures: Characteristics
    otherwise: Characteristics | None = None
    """For the design itself: with `cut_cohorts` the other way."""


def results(study: Study, truth: Truth, done: Callable[[], object] = lambda: None) -> list[Result]:
    """The design's first. All are judged by the doses that are right, or overdoses, for it."""
    clinic, protocol = study.clinic(truth), study.design.protocol
    shared = {"means": truth.means, "runs": study.runs, "seed": study.seed}
    timing = {
        "accrual_rate": clinic.rate(protocol),
        "window_days": clinic.window(protocol),
        "arrivals": clinic.arrivals,
        "cut_cohorts": clinic.cut_cohorts,
    }
    found: list[Result] = []
    for design in (study.design, *study.rivals):
        supposed = timing if found else dict(clinic)
        figures = characteristics(Simulation.model_validate({"design": design} | shared | supposed))
        found.append(Result(design, _judged_as(found[0].figures, figures) if found else figures))
        done()
    if study.has_cohorts:
        other = (
            shared | dict(clinic) | {"design": study.design, "cut_cohorts": not clinic.cut_cohorts}
        )
        found[0] = found[0]._replace(otherwise=characteristics(Simulation.model_validate(other)))
    return found


def _judged_as(own: Characteristics, rival: Characteristics) -> Characteristics:
    right, overdoses = np.array(own.right_doses), np.array(own.overdoses)
    selection, patients = np.array(rival.selection), np.array(rival.mean_counts)
    judged = {
        "correct_selection": selection[right].sum() if right.any() else rival.no_selection,
        "overdose_selection": selection[overdoses].sum(),
        "patients_overdosed": patients[overdoses].sum(),
    }
    return rival.model_copy(update=judged)
