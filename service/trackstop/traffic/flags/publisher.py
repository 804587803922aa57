"""Keeps an experiment's stored feature in step with it, in the transaction that changes it."""

import hashlib
from collections.abc import Iterator

from pydantic_core import to_json

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.storage.rows import AssignmentRow, FeatureRow
from trackstop.targeting.ranges import weights_of
from trackstop.traffic.flags.feature import Feature
from trackstop.traffic.flags.standing import Standing, standing_of


class Publisher:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._published: Standing | None = None

    def save(self) -> None:
        experiment = self._experiment
        if experiment.progress.phase.is_over:
            # The next phase has taken over the feature's name.
            if experiment.progress.feature is not None:
                experiment.store.transaction.remove(FeatureRow, experiment.key)
                experiment.progress.feature = None
            return
        if (standing := standing_of(experiment)) == self._published:
            return
        row, self._published = self._row(standing), standing
        if row.version != experiment.progress.feature:
            experiment.progress.feature = row.version
            experiment.store.transaction.add(row)

    def differences(self) -> Iterator[str]:
        """For `verify`: whether SDKs are told the truth, and the recorded draws are the hash's."""
        experiment = self._experiment
        queries, arms = experiment.store.queries, len(experiment.design.arms)
        due = [] if experiment.progress.phase.is_over else [self._row(standing_of(experiment))]
        if queries.rows(FeatureRow, experiment.key) != due:
            yield "its feature in the flags document is not the one that its state gives"
        rounds = {each.number: each for each in experiment.ledger.rounds}
        for number, each in rounds.items():
            if weights_of(each.detail.ranges, arms) != each.weights.tolist():
                yield f"the weights of round {number} are not those that its ranges give"
        # An erased unit has no identifier to hash.
        named = (row for row in queries.stream(AssignmentRow, experiment.key) if row.unit)
        if wrong := sum(rounds[row.round].arm_of(row.unit or "") != row.arm for row in named):
            yield f"the arms of {wrong:,} assignments are not those that their rounds give"

    def _row(self, standing: Standing) -> FeatureRow:
        experiment = self._experiment
        name, detail = experiment.row.id, experiment.ledger.rounds[-1].detail
        content = to_json(Feature(name, experiment.design, detail, standing).as_json())
        # With 44 bits, the versions of half a million features can be added up in SQL.
        digest = hashlib.blake2b(b"%d %b" % (experiment.key, content), digest_size=6).digest()
        return FeatureRow(experiment.key, int.from_bytes(digest) >> 4, content.decode())
