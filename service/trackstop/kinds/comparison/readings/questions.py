"""The open questions, in the order in which they are asked. Missing outcomes come last of all."""

from trackstop.kinds.comparison.readings import (
    clipped,
    covariate,
    crossed,
    exclusions,
    logins,
    overcounted,
    refused,
    repeated_totals,
    restored,
    revised,
    rounding,
    silent,
    to_date,
    unsent,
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
        crossed,
        restored,
        unsent,
        revised,
        to_date,
    )
)
