"""The server and both of GrowthBook's SDKs give 100,000 units the same buckets and arms, and
agree on which of them match 5,000 random conditions."""

import json
import subprocess
from itertools import cycle
from pathlib import Path
from random import Random

from growthbook import GrowthBook
from growthbook.core import evalCondition

from tests.support.sdk import BOUGHT, ask_all, buy, visitors
from tests.support.servers import Threaded, ok
from tests.targeting import samples
from trackstop.targeting.conditions import Condition
from trackstop.targeting.hash import BUCKETS, bucket, hashed_text

UNITS, CONDITIONS, ARMS = 100_000, 5_000, [f"arm-{number}" for number in range(8)]


def experiment_with_scattered_ranges(server):
    experiment = server.api.create(
        ARMS,
        reward=BOUGHT,
        window={"seconds": 60, "grace_seconds": 0},
        audience={"a": {"$nin": ["DE", 1]}},
        layer={"id": "cart", "from": 0.05, "to": 0.97},
        coverage=0.9,
        rounds="manual",
    )
    for wave in range(3):
        answers = ask_all(experiment, visitors(400, f"wave{wave}"))
        buyers = [u for n, u in enumerate(answers) if n % (2 + int(answers[u]["arm"][-1])) == 0]
        buy(experiment.api, buyers)
        server.advance(70)
        ok(experiment.post("rounds"))
    return experiment


def can_be_asked(text):
    return (
        text and len(text) <= 256 and not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)
    )


def test_the_server_and_both_sdks_agree(tmp_path):
    random = Random(1)
    ids = [samples.identifier(random, number) for number in range(UNITS)]
    texts = [hashed_text(each) for each in ids]
    # Equal texts are one unit to the server, so they get the same attributes.
    described = {text: samples.attributes(random) for text in dict.fromkeys(texts)}
    units = [described[text] | {"id": each} for each, text in zip(ids, texts, strict=True)]
    conditions = [samples.condition(random) for _ in range(CONDITIONS)]

    with Threaded(str(tmp_path / "t.db")) as server:
        experiment = experiment_with_scattered_ranges(server)
        payload = ok(server.api.get("/api/features/any"))
        askable, served = list(filter(can_be_asked, described)), {}
        for start in range(0, len(askable), 5000):
            some = askable[start : start + 5000]
            body = {"units": some, "attributes": [described[text] for text in some]}
            answers = ok(experiment.post("assignments/batch", body))["assignments"]
            served |= {each["unit"]: (each["arm"], bool(each["id"])) for each in answers}
    draw = payload["features"][experiment.id]["rules"][0]
    assert len(draw["ranges"]) > len(ARMS)

    job = {"payload": payload, "feature": experiment.id, "conditions": conditions, "units": units}
    script = Path(__file__).with_name("evaluate.js")
    in_node = json.loads(subprocess.check_output(["node", script], input=json.dumps(job).encode()))
    sdk, ours = GrowthBook(features=payload["features"]), cycle(map(Condition, conditions))
    drawn = matched = 0
    for unit, text, theirs, condition in zip(units, texts, in_node, ours, strict=False):
        sdk.set_attributes(unit)
        result = sdk.eval_feature(experiment.id)
        place = result.experimentResult.bucket if result.experimentResult else None
        matches = condition.matches(unit)
        assert [result.value, place, evalCondition(unit, condition.root)] == theirs, unit
        assert matches == theirs[2], (unit, condition)
        assert place is None or place == bucket(draw["seed"], text) / BUCKETS, unit
        assert text is not None or place is None, unit
        if text in served:
            assert served[text] == (result.value, place is not None), unit
        drawn, matched = drawn + (place is not None), matched + matches
    print(f"\n{len(in_node):,} units, {len(served):,} asked, {drawn:,} drawn, {matched:,} matched")
    assert len(in_node) == UNITS
    assert min(len(served), drawn) > 0.7 * UNITS
    assert 0.2 * UNITS < matched < 0.8 * UNITS
