"""A trial that was stored before the defaults changed keeps its rules."""

import json
from pathlib import Path

import pytest

from tests.support.doses import EAGER, RULES
from tests.support.servers import Handle, Threaded
from trackstop.cli import main
from trackstop.experiments.schemas.clock import system_clock

RELEASE = Path(__file__).parents[2] / "promises" / "released" / "1.1.0"


@pytest.mark.slow
def test_the_migration_writes_the_former_settings_into_each_design(database):
    frozen = json.loads((RELEASE / "experiments.json").read_text(encoding="utf-8"))
    assert main(["restore", str(RELEASE / "database.sqlite"), "--database", database]) == 0
    server = Threaded(database)
    server.offset = frozen["clock"] - system_clock()
    with server:
        server.api.headers["Authorization"] = f"Bearer {frozen['key']}"
        before = {each["id"]: each for each in frozen["experiments"]}
        for rule in RULES:
            now = Handle(server.api, rule).read()
            assert now["design"]["sampling"].items() >= EAGER[rule].items()
            assert now["cohorts"] == before[rule]["cohorts"]
            for name in ("next_dose", "current_selection", "recommendation"):
                assert now["decision"][name] == before[rule]["decision"][name]
