"""Answers to a warning's question. Each gives the design a field that it could have had at
first."""

from typing import Any

from pydantic import ValidationError

from trackstop.design.window import Window
from trackstop.experiments.commands.closing import time_out
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.designs import answered, stored_design
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.faults import cause_of
from trackstop.experiments.schemas.requests import ExperimentChange

FIELDS = ("accept", "split", "missing", "totals", "links", "window", "covariate")


def checked(experiment: Experiment, change: ExperimentChange) -> dict[str, Any]:
    """The fields of the design that this change would alter, as JSON."""
    design, stop = experiment.design, experiment.progress.stop
    sent = change.model_dump(mode="json", include={*FIELDS} & change.model_fields_set)
    present = design.model_dump(mode="json", include={*FIELDS})
    if "accept" in sent:
        sent["accept"], present["accept"] = sorted({*sent["accept"]}), sorted({*design.accept})
    if "covariate" in sent:
        if design.covariate is None:
            raise InvalidError(
                "no_covariate", "the experiment's design has no covariate", "/covariate"
            )
        sent["covariate"] = present["covariate"] | (sent["covariate"] or {})
    news = {name: value for name, value in sent.items() if value != present[name]}
    if news and stop is not None and not _is_judged_again(experiment, news):
        detail = (
            "After a stop at the budget you can answer a question, and after a confident "
            "comparison you can take an answer back. Otherwise reopen the experiment, or clone it."
        )
        raise ConflictError("experiment_stopped", detail, f"/{next(iter(news))}")
    if "window" in news:
        _check_takes_window(experiment, change.window)
    for name, value in news.items():
        try:
            stored_design(answered(experiment.design_text, {name: value}))
        except ValidationError as error:
            raise InvalidError("invalid_request", cause_of(error.errors()[0]), f"/{name}") from None
    return news


def put_in_force(
    experiment: Experiment, news: dict[str, Any], author: str, note: str | None
) -> Effect:
    if not news:
        return Effect.NONE
    progress, ledger = experiment.progress, experiment.ledger
    before = experiment.design.model_dump(mode="json", include={*news})
    progress.answers |= news
    experiment.design_text = answered(experiment.row.design, progress.answers)
    design = stored_design(experiment.design_text)
    # A space's points and a trial's added doses are arms that the stored design does not list.
    arms = experiment.design.arms
    ledger.redesign(design.with_arms(arms) if len(arms) > len(design.arms) else design)
    if "window" in news:
        progress.window_since, progress.due_at = progress.sequence, experiment.store.now
        experiment.note_later_records()
        time_out(experiment)
    if progress.stop is not None:
        progress.stop.rejudged = True
    if (codes := news.get("accept")) is not None:
        experiment.record(
            "accept", author, note or ", ".join(codes), value=codes, previous=before.pop("accept")
        )
    if before:
        experiment.record(
            "answer", author, note, value={name: news[name] for name in before}, previous=before
        )
    progress.looks.basis += 1
    return Effect.URGENT


def _is_judged_again(experiment: Experiment, news: dict[str, Any]) -> bool:
    """Whether these answers may be given after the stop. A stop at the budget takes any. A
    confident comparison takes only those that can weaken it, which take an earlier answer back."""
    design, stop = experiment.design, experiment.progress.stop
    if stop is None or stop.reason != "confident":
        return stop is None or stop.reason == "budget"
    takes_back = {
        "accept": {*news.get("accept", ())} < {*design.accept},
        "missing": news.get("missing") is None,
        "totals": news.get("totals") is None,
        "links": news.get("links") is None,
        "split": True,
        "covariate": not news.get("covariate", {}).get("before_assignment"),
    }
    compares = design.goal.compares_arms and design.space is None
    return compares and all(takes_back.get(name, False) for name in news)


def _check_takes_window(experiment: Experiment, window: Window | None) -> None:
    if experiment.design.window is not None:
        detail = "The experiment has a window already. For another, start a phase or clone it."
        raise ConflictError("window_is_fixed", detail, "/window")
    if any(each.count("answers") for each in experiment.ledger.moments()):
        detail = (
            "Some outcomes named only their arm, so their assignments would count again, as the "
            "window's default. Clone the experiment with a window, and post outcomes by unit."
        )
        raise ConflictError("outcomes_by_arm", detail, "/window")
    if window is not None and window.aggregate != "once" and experiment.progress.events:
        detail = (
            "Some units' values came in several posts, which may repeat each other and cannot now "
            "be added up. Leave aggregate out, or clone the experiment with this window."
        )
        raise ConflictError("posts_may_repeat", detail, "/window/aggregate")
