"""The model's mean and band along one or two parameters."""

from itertools import product
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtri

from trackstop.kinds.space.surrogate.fit import Evidence, Fit
from trackstop.kinds.space.surrogate.preparing import prepared
from trackstop.kinds.space.surrogate.process.posterior import Kernel, Posterior
from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.space.surrogate.space.parameter import Parameter, Value
from trackstop.kinds.space.surrogate.space.space import LONGEST_NAME, Values
from trackstop.kinds.space.surrogate.stops import proven
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody

ALONG_A_LINE, ALONG_A_MAP = 101, 41


class Axes(Part):
    x: str | None = Field(
        None, max_length=LONGEST_NAME, description="A parameter. Default: the first other than y."
    )
    y: str | None = Field(
        None, max_length=LONGEST_NAME, description="A second parameter, for a map."
    )

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.y is not None and self.x == self.y:
            raise ValueError("x and y must be different parameters")
        return self


class Axis(ReplyBody):
    name: str
    values: list[Value]


class Surface(ReplyBody):
    """The model of the mean reward, with the other parameters held at `point`."""

    point: Values
    """The recommendation, or the fallback while there is none."""
    x: Axis
    y: Axis | None
    mean: list[float] | list[list[float]] | None
    """One number for each x or, with a y, one such row for each y. Null before the first fit."""
    low: list[float] | list[list[float]] | None
    """With `high`, a band that has probability 1 − δ under the model, at each point alone."""
    high: list[float] | list[list[float]] | None
    observations: int


def surface(problem: Problem, evidence: Evidence, fit: Fit, through: str, axes: Axes) -> Surface:
    space, point = problem.space, problem.space.values(through)
    x = axes.x or next((name for name in space.root if name != axes.y), axes.y or "")
    names = [x] if axes.y in (None, x) else [axes.y or "", x]
    most = ALONG_A_LINE if len(names) == 1 else ALONG_A_MAP
    lines = [Axis(name=n, values=_values(space.root[n], point[n], most)) for n in names]
    mean = low = high = None
    observations = int(evidence.totals.counts.sum())
    if fit.kernels and observations:
        settings = product(*(line.values for line in lines))
        rows = space.rows([point | dict(zip(names, each, strict=True)) for each in settings])
        shape = [len(line.values) for line in lines]
        mean, low, high = (
            each.reshape(shape).tolist() for each in _band(problem, evidence, fit, rows)
        )
    return Surface(
        point=point,
        x=lines[-1],
        y=lines[0] if len(lines) > 1 else None,
        mean=mean,
        low=low,
        high=high,
        observations=observations,
    )


def _values(parameter: Parameter, own: Value, most: int) -> list[Value]:
    """Evenly spaced along the axis, with the nearest replaced by the point's own."""
    if parameter.levels is not None and parameter.levels <= most:
        return [parameter.value(each) for each in parameter.of_levels(np.arange(parameter.levels))]
    coordinates = np.unique(parameter.snapped(np.linspace(0, 1, most)))
    values = [parameter.value(each) for each in coordinates]
    values[np.abs(coordinates - parameter.coordinate(own)).argmin()] = own
    return values


def _band(problem: Problem, evidence: Evidence, fit: Fit, rows: Array) -> list[Array]:
    """The last fit's kernels, on the data as they stand."""
    sample = prepared(problem, evidence, problem.space.rows(evidence.points)).sample
    if problem.model:
        posteriors = [proven.posterior_of(problem, sample)]
    else:
        unit = abs(sample.scale)
        posteriors = [
            Posterior(sample, Kernel(np.array(lengths), amplitude / unit, noise / unit))
            for *lengths, amplitude, noise in fit.kernels[1:]
        ]
    means, variances = np.stack([each.marginal(rows) for each in posteriors], axis=1)
    mean = sample.centre + sample.scale * means.mean(axis=0)
    sd = abs(sample.scale) * np.sqrt(variances.mean(axis=0) + means.var(axis=0))
    half = -ndtri(problem.delta / 2) * sd
    return [np.clip(each, *problem.family.support) for each in (mean, mean - half, mean + half)]
