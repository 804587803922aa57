"""The ways of running an experiment. A new one is a folder here and a line below."""

from trackstop.design.model import Design
from trackstop.experiments.methods.base import Method
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.kinds.comparison.kind import Sequential
from trackstop.kinds.comparison.randomized.method import Randomized
from trackstop.kinds.space.kind import Search
from trackstop.kinds.tree.kind import TreeSearch
from trackstop.kinds.trial.kind import Escalation
from trackstop.stats.question.rules import MethodName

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
