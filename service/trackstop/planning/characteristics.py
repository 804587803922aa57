"""A simulation as a user asks for it, and its operating characteristics."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from trackstop.design.arms import MOST_ARMS
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.planning.simulators import simulate, simulator_for
from trackstop.simulation.base import Listener
from trackstop.simulation.results import QUANTILES, REASONS, Characteristics
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Drift, Traffic
from trackstop.stats.values import Count, Share

MOST_RUNS = 100_000
MOST_CELLS = 2_000_000
# A run with no budget is given up here, and counted as undecided.
HORIZON = 10**8


class Simulation(Clinic, Scenario):
    runs: Annotated[Count, Field(ge=1, le=MOST_RUNS)] = 1000
    """How many independent runs to simulate."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**63)] = 0
    """The same seed gives the same result."""
    batch_size: Annotated[Count, Field(ge=1)] | None = None
    """Visitors between two looks. Default: a thousandth of the visitors so far, at least one."""
    drift: Drift | None = None
    """How the baseline moves."""
    delay: Count | Annotated[tuple[Count, ...], Field(max_length=MOST_ARMS)] = 0
    """How many visitors later an outcome arrives: one number, or one for each arm."""
    early_share: Share | Annotated[tuple[Share, ...], Field(max_length=MOST_ARMS)] = 0
    """The share of conversions that arrive at once: one number, or one for each arm. They steer
    the weights, and count with the rest after the `delay`. The design needs a `window`."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        design = self.design
        simulator = simulator_for(design)
        if self.runs * simulator.slots > MOST_CELLS:
            raise ValueError(
                f"runs × arms may be at most {MOST_CELLS:,}; a top goal counts its claims "
                "in place of its arms"
            )
        for name, given in (("delay", self.delay), ("early_share", self.early_share)):
            if isinstance(given, tuple) and len(given) != len(design.arms):
                raise ValueError(
                    f"{name} needs one value, or one for each of the {len(design.arms)} arms"
                )
        if any(self.traffic.early_shares):
            self._check_early_share()
        simulator.check(self.traffic)
        self.check_suits(design.protocol if design.sampling.escalates else None)
        if self.drift:
            self._check_drift(self.drift)
        return self

    def _check_drift(self, drift: Drift) -> None:
        worlds = self.strata(0)[1:] if self.r_squared else (self,)
        means = np.array([world.truth.means for world in worlds])
        shifts = [step.shift for step in drift.steps]
        try:
            self.design.reward.check_mean(means.min() + min(shifts))
            self.design.reward.check_mean(means.max() + max(shifts))
        except ValueError as error:
            covariate = " and its covariate's effect" * (self.r_squared > 0)
            raise ValueError(f"a mean with its drift{covariate} {error}") from None

    def _check_early_share(self) -> None:
        if self.design.run_by != "sequential":
            raise ValueError("early_share applies only to a comparison of arms")
        if self.design.window is None:
            raise ValueError("early_share is about open windows: give the design a window")
        if not any(self.traffic.delays):
            raise ValueError("early_share needs a delay: the length of the window, in visitors")

    @property
    def traffic(self) -> Traffic:
        delays, shares = (self._by_arm(given) for given in (self.delay, self.early_share))
        return Traffic(
            self.batch_size, horizon=HORIZON, drift=self.drift, delays=delays, early_shares=shares
        )

    def _by_arm(self, given: Any) -> tuple[Any, ...]:
        return given if isinstance(given, tuple) else (given,) * len(self.means)


def characteristics(
    simulation: Simulation, progress: Listener = lambda ended, running: None
) -> Characteristics:
    design, simulator = simulation.design, simulator_for(simulation.design)
    endings = simulate(
        design, simulation, simulation.runs, simulation.seed, simulation.traffic, progress
    )
    sizes = endings.counts.sum(axis=1)
    decided = simulator.decided(endings)
    usual = Characteristics(
        runs=simulation.runs,
        mean_observations=sizes.mean(),
        standard_error=sizes.std(ddof=1) / simulation.runs**0.5 if simulation.runs > 1 else None,
        quantiles=dict(zip(map(str, QUANTILES), np.quantile(sizes, QUANTILES), strict=True)),
        error_rate=(decided & simulator.wrong(simulation, endings)).mean(),
        undecided_rate=1 - decided.mean(),
        selection=endings.answer.mean(axis=0).tolist(),
        mean_counts=endings.counts.mean(axis=0).tolist(),
        reasons={r: endings.ended(r).mean() for r in REASONS if r and endings.ended(r).any()},
    )
    return Characteristics(**dict(usual) | simulator.further_figures(endings, simulation))
