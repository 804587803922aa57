"""The open questions, in the order in which they are asked. Missing outcomes come last of all."""

from trackstop.kinds.comparison.readings import (
    clipped,
    covariate,
    refused,
    repeated_totals,
    rounding,
    silent,
    to_date,
)

QUESTIONS = tuple(
    each.QUESTION
    for each in (silent, clipped, refused, repeated_totals, rounding, covariate, to_date)
)
