"""A look depends on the design and the table alone, wherever and whenever it is taken."""

import json
from contextlib import closing

import numpy as np
import pytest

from tests.support.comparisons import BETTING, GAUSSIAN, REFUND, post, reloaded
from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, Timeless, make_current
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.kinds.comparison.examination import examine
from trackstop.kinds.comparison.look import take_look
from trackstop.kinds.comparison.simulation.early import EarlyRewards
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.comparison.simulation.sums import Batch
from trackstop.stats.data.dataset import PILOT_SIZE
from trackstop.storage.database import Database

MEANS, REFUNDS = {"a": 0.3, "b": 0.48, "c": 0.06}, {"a": 0.05, "b": 0.05, "c": 0.05}
DESIGNS = {
    "chernoff": {},
    "betting": BETTING,
    "guardrail": {"metrics": [REFUND | {"margin": 0.09}]},
    "gaussian pilot": {"reward": GAUSSIAN},
}
every_design = pytest.mark.parametrize("fields", DESIGNS.values(), ids=DESIGNS)


def outcomes(fields, asked, random):
    rows = []
    for each in asked:
        mean, row = MEANS[each["arm"]], {"assignment_id": each["id"]}
        gaussian = fields.get("reward") == GAUSSIAN
        row["reward"] = random.normal(mean, 0.5) if gaussian else int(random.random() < mean)
        if "metrics" in fields:
            row["metrics"] = {"refund": int(random.random() < REFUNDS[each["arm"]])}
        rows.append(row)
    return rows


class Replay(Runs):
    """A simulated run whose units get the arms and the outcomes that the service's had."""

    def take(self, arms, rows):
        self._drawn = np.bincount(arms, minlength=len(MEANS))[None]
        self.assign(np.array([len(arms)]), None)
        rewards = self._batch(arms, [row["reward"] for row in rows])
        sides = [
            self._batch(arms, [row["metrics"][name] for row in rows])
            for name in self.design.guardrails
        ]
        self.observe(Batch(**vars(rewards) | {"sides": tuple(sides)}))
        self.advance(np.array([False]))

    def _draw(self, counts, random):
        return self._drawn

    def _batch(self, arms, values):
        present = np.unique(arms)
        groups = [np.array(values, dtype=float)[arms == arm] for arm in present]
        sums = np.transpose([(len(x), x.sum(), len(x) * x.var()) for x in groups])
        return Batch(0 * present, present, self.round[0 * present], *sums)


def filled_rounds(table):
    """Every figure of the rounds that have units. The two tables keep other empty ones."""
    used, rounds = table.rounds.units[0].any(axis=1), table.rounds
    cells = [each for measure in table.measures for each in vars(measure.cells).values()]
    arrays = rounds.source, rounds.weights, rounds.lines, rounds.units, *cells
    return [each[0, used] for each in arrays]


@pytest.mark.slow
@every_design
def test_the_service_and_the_simulator_agree_on_the_same_rewards(server, fields):
    experiment, random = server.api.create(MEANS, **fields), np.random.default_rng(1)
    design = stored_design(reloaded(server, experiment)[0])
    run = Replay(design, 1, 0.0)
    while len(run.ids):
        assert not experiment.decision()["stop"]
        size = int(run.undisturbed()[0])
        if design.reward.needs_pilot and run.enrolled[0] < PILOT_SIZE:
            size = min(size, PILOT_SIZE - int(run.enrolled[0]))
        asked = experiment.ask_many(size)
        experiment.tell_many(rows := outcomes(fields, asked, random))
        run.take(np.array([design.positions[each["arm"]] for each in asked]), rows)
    served, simulated = reloaded(server, experiment)[1], run.table_of(np.array([0]))
    for one, other in zip(filled_rounds(served), filled_rounds(simulated), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-9)
    one, other = (take_look(design, each, detailed=True) for each in (served, simulated))
    for ours, theirs in zip((one.reward, *one.guards), (other.reward, *other.guards), strict=True):
        np.testing.assert_allclose(ours.evidence, theirs.evidence, rtol=1e-6)
    decision = experiment.decision()
    assert (decision["confident"], run.endings.ended("confident")[0]) == (True, True)
    assert decision["recommendation"] == design.names[run.endings.answer[0].argmax()] == "b"
    assert experiment.column("observations") == run.endings.counts[0].tolist()
    assert served.resting.any(), "no arm was eliminated, so the certificates were not compared"


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["tracking", "thompson"])
def test_the_service_and_the_simulator_steer_alike_by_open_windows(database, rule):
    """A window lasts three rounds. A conversion comes at once, or as its window is about to end."""
    fields = BETTING | {"sampling": {"rule": rule}, "delta": 1e-30}
    with Timeless(database) as server:
        experiment = server.api.create(MEANS, window={"seconds": 300, "grace_seconds": 0}, **fields)
        design, random = stored_design(reloaded(server, experiment)[0]), np.random.default_rng(1)
        run, waiting = Replay(design, 1, 0.0), []
        run.early = EarlyRewards(design.window, 1, len(MEANS))
        for step in range(8):
            asked = experiment.ask_many(120)
            assert experiment.column("weight") == pytest.approx(run.weights[0], abs=1e-6)
            arms = np.array([design.positions[each["arm"]] for each in asked])
            rewards = np.array([row["reward"] for row in outcomes({}, asked, random)])
            run._drawn = np.bincount(arms, minlength=len(MEANS))[None]
            run.assign(np.array([len(arms)]), None)
            is_prompt = random.random(len(arms)) < np.array([0.8, 0.3, 0.8])[arms]
            ids, batches = np.array([each["id"] for each in asked]), []
            for prompt in (True, False):
                own = is_prompt == prompt
                batches.append((run._batch(arms[own], rewards[own]), prompt))
                run.early.open(batches[-1][0], prompt=prompt)
            post(experiment, ids[is_prompt & (rewards > 0)].tolist(), reward=1)
            waiting.append((ids[~is_prompt & (rewards > 0)].tolist(), batches))
            server.advance(97)
            if step >= 2:
                late, closing = waiting.pop(0)
                post(experiment, late, reward=1)
                for batch, prompt in closing:
                    run.observe(batch)
                    run.early.close(batch, prompt=prompt)
            server.advance(4)
            run.advance(np.array([False]))
        experiment.decision()
        served = reloaded(server, experiment)[1]
    for one, other in zip(filled_rounds(served), filled_rounds(run.table), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-6)
    assert np.ptp(served.rounds.weights[0, 1:3]) > 0.1, "open windows moved no weights"


def transcript(path, fields, *, restarts):
    """Every draw and decision of one experiment. The server may restart after each step."""
    random, seen, steps = np.random.default_rng(1), [], iter(range(40))
    with Threaded(str(path)) as server:
        server.api.create(MEANS, id="same", **fields)
    while not (seen and seen[-1]["stop"]):
        with Threaded(str(path)) as server:
            experiment = Handle(server.api, "same")
            for _ in steps:
                asked = experiment.ask_many(60)
                experiment.tell_many(outcomes(fields, asked, random))
                decision = experiment.decision()
                # A confident summary names the time of day.
                seen.append(decision | {"summary": None, "arms": [each["arm"] for each in asked]})
                if restarts or decision["stop"]:
                    break
            else:
                pytest.fail("the experiment did not stop")
    assert_verified(path)
    return seen


@pytest.mark.slow
@every_design
def test_a_restart_changes_no_draw_and_no_look(tmp_path, fields):
    steady = transcript(tmp_path / "steady.db", fields, restarts=False)
    assert len(steady) > 2
    assert transcript(tmp_path / "restarted.db", fields, restarts=True) == steady


@every_design
def test_a_reloaded_table_gives_the_look_that_the_writer_took(server, fields):
    experiment = server.api.create(MEANS, **fields, delta=1e-9)
    random = np.random.default_rng(1)
    for _ in range(4):
        asked = experiment.ask_many(150)
        experiment.tell_many(outcomes(fields, asked[1:], random))
        experiment.correct(assignment_id=asked[1]["id"], void=True)
        decision, pending = experiment.decision(), np.array([experiment.column("pending")])
        finding = examine(*reloaded(server, experiment), pending, None).finding
        for name in ("statistic", "threshold", "risk", "remaining"):
            assert decision[name] == getattr(finding, name)


def test_an_experiment_gets_the_same_arms_and_decisions_in_company_as_alone(tmp_path):
    def run(path, write_all):
        make_current(str(path))
        random, seen = np.random.default_rng(1), []
        with closing(Database(str(path))) as database:
            write = write_all(Writer(database, lambda: 10**15).write)
            designs = {f"e{number}": each for number, each in enumerate(DESIGNS.values())}
            for name, fields in designs.items():
                write([Create(NewExperiment(id=name, arms=[*MEANS], seed=1, **fields))])
            for _ in range(8):
                posts, asks = [], [Assign(name, [None] * 30, batch=True) for name in designs]
                for (name, fields), reply in zip(designs.items(), write(asks), strict=True):
                    asked = json.loads(reply.body)["assignments"]
                    items = [NewObservation(**row) for row in outcomes(fields, asked, random)]
                    posts.append(Observe(name, items, batch=True))
                    seen.append([each["arm"] for each in asked])
                seen += [json.loads(reply.body)["decision"] for reply in write(posts)]
        return seen

    alone = run(tmp_path / "alone.db", lambda write: lambda work: [write([w])[0] for w in work])
    assert run(tmp_path / "company.db", lambda write: write) == alone
