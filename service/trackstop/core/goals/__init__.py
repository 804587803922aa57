"""Goals. A new one is a file here and a line in the union."""

from typing import Annotated

from pydantic import Field

from trackstop.core.goals import best, control, dose, move, top
from trackstop.core.part import default_tag

AnyGoal = Annotated[
    best.Best | top.Top | control.Control | dose.Dose | move.Move,
    Field(discriminator="kind"),
    default_tag("kind", "best"),
]
