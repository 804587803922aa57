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


TAMPERING = [
    ("plain", "UPDATE arms SET observations = observations + 1", "arm 'a': count"),
    ("plain", "UPDATE arms SET total = '99'", "arm 'b': sum is stored as 99"),
    ("spread", "UPDATE arms SET squares = '1' || squares", "sum of squares"),
    ("plain", "UPDATE arms SET waiting = waiting + 1", "waiting"),
    ("plain", "UPDATE arms SET credit = 50", "credit"),
    ("plain", "DELETE FROM arms", "count is stored as 0"),
    ("plain", "UPDATE arms SET total = 'many'", "cannot be read"),
    ("plain", "UPDATE observations SET reward = 0", "sum"),
    ("spread", "UPDATE observations SET reward = reward + 1e-15 * (reward = 0.1)", "sum"),
    ("plain", "UPDATE observations SET arm = 7", "unknown arm 7"),
    ("plain", "DELETE FROM assignments", "first record"),
    ("plain", "DELETE FROM corrections", "the number of corrections"),
    ("plain", "UPDATE corrections SET void = false", "waiting"),
    ("plain", "UPDATE summaries SET totals = '[]'", "count"),
    ("plain", "DELETE FROM checkpoints", "the number of records"),
    ("plain", "DELETE FROM states", "state is missing"),
    ("plain", "UPDATE states SET state = 'paused'", "the state"),
    ("plain", edit_progress('"assignments":', '"assignments":1'), "number of assignments"),
    ("plain", "UPDATE states SET decision = replace(decision, 'ding\":', 'ding\":1')", "pending"),
    ("stopped", edit_progress('"expired":0', '"expired":9999'), "last expired assignment"),
    ("windowed", "UPDATE states SET due_at = NULL", "due time"),
    ("windowed", edit_progress('"due_at":1', '"due_at":2'), "the next due time"),
    ("windowed", edit_progress('"closed":', '"closed":99'), "count"),
    ("windowed-betting", "DELETE FROM round_totals", "round 1"),
    ("betting", edit_progress('"closed":', '"closed":99'), "complete prefix"),
    ("betting", "UPDATE assignments SET round = 1", "round 2"),
    ("rounds", "UPDATE round_totals SET observations = 1", "round 2, arm 'b': count"),
    ("shop", "UPDATE events SET reward = 1", "sum"),
    ("shop", "UPDATE events SET metrics = NULL", "metric 'wait'"),
    ("shop", "DELETE FROM events", "the number of events"),
    ("shop", "UPDATE assignments SET covariate = 2", "series -1"),
    ("shop", "UPDATE shapes SET cubes = '7'", "sum of cubes"),
    ("plain", "UPDATE blocks SET total = '77'", "the block from record"),
    ("trial", "UPDATE corrections SET arm = 2", "arm '3': waiting"),
    ("stopped", "UPDATE observations SET reward = 0", "arm 'b': sum"),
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
    assert "of 10 experiments: 0 differences" in capsys.readouterr().out
    tamper(database, "stopped", "UPDATE arms SET waiting = arm")
    assert main(["verify", "--database", database]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "stopped: arm 'b': waiting is stored as 1, but the records give 0"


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
