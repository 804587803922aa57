"""The ways of running an experiment. A new one is a folder here and a line below."""

from trackstop.app.methods.base import Method
from trackstop.app.methods.escalation.method import Escalation
from trackstop.app.methods.randomized.method import Randomized
from trackstop.app.methods.sequential.method import Sequential
from trackstop.app.methods.space.method import Search
from trackstop.app.methods.tree.method import TreeSearch
from trackstop.app.schemas.errors import ConflictError
from trackstop.core.design.model import Design
from trackstop.core.question.rules import MethodName

_METHODS: dict[MethodName, type[Method]] = {
    "sequential": Sequential,
    "randomized": Randomized,
    "escalation": Escalation,
    "space": Search,
    "tree": TreeSearch,
}


def method_for(design: Design) -> type[Method]:
    return _METHODS[design.run_by]


def trial_of(method: Method) -> Escalation:
    """For the requests that only a dose trial takes."""
    if not isinstance(method, Escalation):
        detail = (
            "Only a trial under a dose rule, such as boin, has cohorts, patients and a budget that "
            "can be amended. For another budget, clone the experiment."
        )
        raise ConflictError("not_a_trial", detail)
    return method
