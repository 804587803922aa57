"""The open questions, in the order in which they are asked. Missing outcomes come last of all."""

from trackstop.kinds.comparison.readings import (
    clipped,
    covariate,
    exclusions,
    logins,
    overcounted,
    refused,
    repeated_totals,
    revised,
    rounding,
    silent,
    to_date,
)

QUESTIONS = tuple(
    each.QUESTION
    for each in (
        silent,
        clipped,
        refused,
        logins,
        exclusions,
        repeated_totals,
        overcounted,
        rounding,
        covariate,
        revised,
        to_date,
    )
)
