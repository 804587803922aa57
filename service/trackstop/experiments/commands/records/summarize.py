"""Totals put under a key."""

from collections import defaultdict
from dataclasses import dataclass, replace

from trackstop.design.arms import check_split
from trackstop.design.model import Design
from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.commands.precondition import StaleError
from trackstop.experiments.commands.records.groups import Group, group_of, possible, segments_of
from trackstop.experiments.commands.records.totals import joint_of, rounding_of
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.moments import Joint, Parts
from trackstop.experiments.records.segments import KnownValues
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.summaries import Detail, Put, Revision
from trackstop.experiments.records.tallies import as_text
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.outcomes import MetricSummary, Summary
from trackstop.experiments.schemas.replies import Decided
from trackstop.stats.data.totals import Tally
from trackstop.storage.rows import SummaryRow


@dataclass
class Summarize(Command):
    key: str
    summary: Summary
    only_if_new: bool = False

    @property
    def size(self) -> int:
        arms = self.summary.arms
        return len(arms) + sum(len(values) for arm in arms for values in arm.segments.values())

    def apply(self, experiment: Experiment) -> Applied:
        def reply() -> Reply:
            return Reply.of(Decided(decision=experiment.decision))

        def version(**which: int) -> Put:
            where = {"kind": "summary", "key": self.key, **which}
            found = experiment.store.queries.latest(SummaryRow, experiment.key, 1, **where)
            return Put.of(found[0]) if found else Put()

        design, latest, earlier = experiment.design, checked(experiment, self.summary), version()
        if earlier.sequence and self.only_if_new:
            raise StaleError("precondition_failed", "Nothing was written: this key has totals.")
        if earlier.sequence and _content(latest) == _content(earlier):
            return Applied(reply)
        latest = replace(latest, sequence=experiment.ledger.next_sequence(), key=self.key)
        revision = Revision.replacing(earlier, latest, design, lambda n: version(sequence=n))
        experiment.store.transaction.add(
            SummaryRow(
                experiment=experiment.key,
                kind="summary",
                key=self.key,
                sequence=latest.sequence,
                at=experiment.store.now,
                author=self.author,
                round=latest.round,
                totals=as_text(latest.tallies),
                patients=0,
                detail=revision.latest.detail.text(),
            )
        )
        effect = experiment.replace_totals(revision)
        # Totals to date are expected to change, so a new snapshot corrects nothing.
        return Applied(reply, effect if earlier.detail.final else Effect.URGENT)


def checked(experiment: Experiment, summary: Summary, known: KnownValues | None = None) -> Put:
    """The summary as exact totals, or an error if no units could have given them.

    `known` has the values of attributes that have a segment, and defaults to the experiment's.
    """
    design, number = experiment.design, summary.round
    families = families_of(design)
    latest = experiment.ledger.rounds[-1].number
    if number is not None and experiment.ledger.round(number) is None:
        cause = "has not been opened" if number > latest else "is of an earlier phase"
        detail = f"round {number} {cause}; the current round is {latest}"
        raise InvalidError("unknown_round", detail, "/round")
    given: defaultdict[int, dict[int, MetricSummary]] = defaultdict(dict)
    tallies: defaultdict[int, dict[int, Tally]] = defaultdict(dict)
    pairs: dict[int, Joint] = {}
    ratios: dict[int, dict[int, Parts]] = {}
    groups: list[Group] = []
    for index, arm in enumerate(summary.arms):
        pointer = f"/arms/{index}"
        position = experiment.position(arm.arm, f"{pointer}/arm")
        if position in given[REWARD]:
            raise InvalidError("repeated_arm", f"{arm.arm!r} is listed twice", f"{pointer}/arm")
        groups.append(group := group_of(experiment, arm.arm, arm, pointer))
        for series, tally in group.tallies.items():
            if tally.size:
                tallies[series][position] = tally
            given[series][position] = group.given[series]
        for series, parts in group.ratios.items():
            ratios.setdefault(series, {})[position] = parts
        if arm.covariate is not None:
            if design.covariate is None:
                detail = "the experiment's design has no covariate"
                raise InvalidError("no_covariate", detail, f"{pointer}/covariate")
            with possible(arm.arm, f"{pointer}/covariate"):
                rewards = tallies[REWARD].get(position, Tally())
                joint = joint_of(design.covariate, rewards, arm.covariate)
            if rewards.size:
                pairs[position] = joint
    if len({arm.covariate is None for arm in summary.arms if arm.count}) > 1:
        detail = "give the covariate's totals for every arm that has units, or for none"
        raise InvalidError("invalid_request", detail, "/arms")
    rounding = {series: rounding_of(families[series], arms) for series, arms in given.items()}
    rewards_by_arm = tallies.pop(REWARD, {})
    facts = Detail(
        final=summary.final,
        split=checked_split(design, summary.split),
        series={series: by_arm for series, by_arm in tallies.items() if by_arm},
        pairs=pairs,
        ratios=ratios,
        rounding={series: by_arm for series, by_arm in rounding.items() if by_arm},
    )
    facts.segments = segments_of(experiment, summary.arms, groups, known)
    return Put(rewards_by_arm, number, 0, facts)


def checked_split(design: Design, split: dict[str, float] | None) -> dict[str, float] | None:
    if split is None:
        return None
    if "split" not in design.stopping.honours or not design.goal.compares_arms:
        detail = "only the goals best, top and control take split"
        raise InvalidError("invalid_request", detail, "/split")
    try:
        return check_split(split, design.names)
    except ValueError as error:
        raise InvalidError("invalid_request", str(error), "/split") from None


def _content(put: Put) -> tuple[object, ...]:
    return put.moments(), put.detail.segments, put.description
