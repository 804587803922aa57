"""The two examples of docs/guides/game-position.md, through the client."""

import pytest

from examples import connect_four, worst_segment
from tests.support.servers import Threaded


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("examples") / "t.db")) as server:
        yield server.url


def test_connect_four_finds_the_only_move_that_blocks(url, capsys):
    assert connect_four.main(["41424", "--url", url]) == 0
    printed = capsys.readouterr().out
    assert "Choose “4”: no other move has a better worst case by more than 0.05" in printed
    assert "with at most a 5% chance of error" in printed
    values = {line[0]: line.split()[1] for line in printed.splitlines()[:7]}
    assert [move for move, value in values.items() if value != "0.00"] == ["4"]


@pytest.mark.parametrize(
    ("moves", "winner"),
    [
        ("1212121", 0),
        ("17273757", 1),
        ("1122334", 0),
        ("12233434474", 0),
        ("76655454414", 0),
        ("123", None),
    ],
)
def test_the_board_knows_every_kind_of_line(moves, winner):
    assert connect_four.Board(moves).winner == winner


def test_connect_four_explains_an_impossible_position(url, capsys):
    assert connect_four.main(["1111111", "--url", url]) == 1
    assert "'1' cannot be played after '111111'" in capsys.readouterr().err


def test_the_best_worst_segment_is_not_the_best_average(url, capsys):
    assert worst_segment.main(["--url", url]) == 0
    printed = capsys.readouterr().out
    assert "Choose “short”" in printed
    assert "with at most a 5% chance of error" in printed
    assert "bold   worst on phone" in printed
