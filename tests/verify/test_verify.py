import shutil
from contextlib import closing

import pytest

from tests.support.histories import DAY, populate
from tests.support.records import assert_verified, differences, execute
from tests.support.servers import Handle, Threaded
from trackstop.cli import main
from trackstop.storage.backup import restore
from trackstop.storage.database import Database
from trackstop.verify.compare import verify


def edit_progress(old, new):
    return f"UPDATE states SET progress = replace(progress, '{old}', '{new}')"


def edit_cells(old, new):
    return f"UPDATE cells SET content = replace(content, '{old}', '{new}')"


def edit_decision(old, new):
    return f"UPDATE states SET decision = replace(decision, '{old}', '{new}')"


def edit_both(old, new, old_words, new_words):
    """The finding, and the decision that is worded from it."""
    return f"{edit_progress(old, new)}, decision = replace(decision, '{old_words}', '{new_words}')"


TAMPERING = [
    ("plain", edit_cells('"0.count":', '"0.count":1'), "reward count is stored as"),
    ("plain", edit_cells('"0.sum":', '"0.sum":9'), "arm 'b' in the period from record"),
    ("spread", edit_cells('"0.squares":"', '"0.squares":"1'), "reward squares"),
    ("plain", edit_cells('"waiting":', '"waiting":1'), "waiting"),
    ("plain", edit_cells('"units":', '"credit":50,"units":'), "credit"),
    ("plain", edit_cells('"times":[1', '"times":[2'), "times"),
    ("plain", "DELETE FROM cells", "count is stored as 0"),
    ("plain", edit_cells('"0.sum":', '"0.sum":"many","x":'), "cannot be read"),
    ("plain", "UPDATE periods SET key = 'other'", "the key of the period"),
    ("plain", "UPDATE observations SET reward = 0", "sum"),
    ("spread", "UPDATE observations SET reward = reward + 1e-15 * (reward = 0.1)", "sum"),
    ("plain", "UPDATE observations SET arm = 7", "unknown arm 7"),
    ("plain", "DELETE FROM assignments", "first record"),
    ("plain", "DELETE FROM corrections", "the number of corrections"),
    ("plain", "UPDATE corrections SET void = false", "voided"),
    ("plain", "UPDATE summaries SET totals = '[]'", "count"),
    ("plain", "DELETE FROM checkpoints", "the number of records"),
    ("plain", "DELETE FROM states", "state is missing"),
    ("plain", "UPDATE states SET state = 'paused'", "the state"),
    ("plain", edit_progress('"assignments":', '"assignments":1'), "number of assignments"),
    ("plain", edit_decision('ding":', 'ding":1'), "pending"),
    ("plain", edit_progress('"expired":[1', '"expired":[2'), "waiting"),
    ("plain", edit_decision('"confident":false', '"confident":true'), "decision's confident"),
    (
        "plain",
        edit_both('"held":false', '"held":true', '"held":false', '"held":true'),
        "finding's held",
    ),
    ("stopped", edit_decision('tion":"b"', 'tion":"a"'), "the decision's recommendation"),
    (
        "stopped",
        edit_both('tion":1', 'tion":0', 'tion":"b"', 'tion":"a"'),
        "the finding's recommendation",
    ),
    ("windowed", "UPDATE states SET due_at = NULL", "due time"),
    ("windowed", edit_progress('"due_at":1', '"due_at":2'), "the next due time"),
    ("windowed", edit_progress('"closed":[1', '"closed":[2'), "count"),
    ("windowed", "DELETE FROM asides", "reward refused.sum"),
    ("betting", "UPDATE assignments SET round = 1", "the round of"),
    ("betting", "UPDATE periods SET round = 1", "the round of"),
    ("rounds", "UPDATE periods SET round = 1", "the key of the period"),
    ("shop", "UPDATE events SET reward = 1", "sum"),
    ("shop", "UPDATE observations SET metrics = NULL", "metric 'wait'"),
    ("shop", "DELETE FROM events", "the number of events"),
    ("shop", "UPDATE assignments SET covariate = 2", "pair covariate"),
    ("shop", edit_cells('.cubes":', '.cubes":7,"x":'), "cubes"),
    ("trial", "UPDATE corrections SET arm = 2", "arm '3' in the period"),
    ("stopped", "UPDATE observations SET reward = 0", "reward sum"),
]


def tamper(url, experiment, statement):
    execute(
        url,
        f"{statement} WHERE experiment = (SELECT key FROM experiments WHERE id = '{experiment}')",
    )


def test_every_kind_of_history_verifies_before_and_after_its_windows_close(database):
    with Threaded(database) as server:
        populate(server)
        assert_verified(database)
        server.advance(2 * DAY)
        assert_verified(database)


@pytest.mark.parametrize(("experiment", "statement", "named"), TAMPERING)
def test_tampering_is_named_and_blamed_on_its_own_experiment(
    saved, tmp_path, experiment, statement, named
):
    copy = shutil.copy(saved, tmp_path)
    tamper(copy, experiment, statement)
    found = differences(copy)
    assert any(named in each for each in found), found
    assert all(each.startswith(f"{experiment}: ") for each in found)


def test_the_command_fails_on_a_difference_and_prints_it(saved, database, capsys):
    restore(saved, database)
    assert main(["verify", "--database", database]) == 0
    assert "of 11 experiments: 0 differences" in capsys.readouterr().out
    tamper(database, "stopped", edit_cells('"0.sum":40', '"0.sum":39'))
    tamper(database, "rounds", edit_decision('"confident":false', '"confident":true'))
    assert main(["verify", "--database", database]) == 1
    decision, cell, *_ = capsys.readouterr().out.splitlines()
    assert decision == "rounds: the decision's confident is stored as True, but should be False"
    assert cell.startswith("stopped: arm 'b' in the period from record ")
    assert cell.endswith(": reward sum is stored as 39, but the records give 40")


def test_writes_during_a_check_are_not_seen_by_it(database):
    with Threaded(database) as server, closing(Database(database, read_only=True)) as checked:
        server.api.create(id="first"), server.api.create(id="second")
        results = verify(checked)
        next(results)
        Handle(server.api, "second").ask_many(5)
        assert list(results) == [("second", 1, [])]


def test_a_missing_file_is_reported_and_not_created(tmp_path, capsys):
    assert main(["verify", "--database", str(tmp_path / "typo.db")]) == 1
    assert "there is no file" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "not a trackstop database"), (b"x" * 999, "not a database")]
)
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, capsys, content, cause):
    (file := tmp_path / "other.db").write_bytes(content)
    assert main(["verify", "--database", str(file)]) == 1
    assert cause in capsys.readouterr().err
    assert file.read_bytes() == content
