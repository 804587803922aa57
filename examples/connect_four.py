"""Choose a Connect Four move by random playouts, with a bound on the chance of error.

The tree holds every line of a few moves from the position. A leaf's reward is the result of a game
played on at random from there. The answer is about those games, not about perfect play.

    python examples/connect_four.py 4433 --depth 2
"""

import argparse
import random
import sys

from trackstop.client import Client, ClientError

COLUMNS, ROWS = 7, 6
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


class Board:
    """The position after these columns, numbered from 1, have been played in turn."""

    def __init__(self, moves: str) -> None:
        self.discs: dict[tuple[int, int], int] = {}
        self.heights = dict.fromkeys(map(str, range(1, COLUMNS + 1)), 0)
        self.winner: int | None = None
        for move in moves:
            if move not in self.legal_moves():
                raise ValueError(f"{move!r} cannot be played after {moves[: len(self.discs)]!r}")
            self.play(move)

    @property
    def to_move(self) -> int:
        return len(self.discs) % 2

    def legal_moves(self) -> list[str]:
        if self.winner is not None:
            return []
        return [move for move, height in self.heights.items() if height < ROWS]

    def play(self, move: str) -> None:
        player, column, row = self.to_move, int(move), self.heights[move]
        self.discs[column, row] = player
        self.heights[move] += 1
        for across, up in DIRECTIONS:
            length = 1
            for way in (across, up), (-across, -up):
                place = column + way[0], row + way[1]
                while self.discs.get(place) == player:
                    length, place = length + 1, (place[0] + way[0], place[1] + way[1])
            if length >= 4:
                self.winner = player


def grow(moves: str, depth: int, arms: list[str]) -> dict | str:
    """The tree below a position. Each leaf's arm is named after the moves that reach it."""
    legal = Board(moves).legal_moves()
    if not (depth and legal):
        arms.append(moves)
        return moves
    return {move: grow(moves + move, depth - 1, arms) for move in legal}


def playout(moves: str, us: int, chance: random.Random) -> float:
    """1 for a win, 0 for a loss and ½ for a draw: for us, whoever moves at the leaf."""
    board = Board(moves)
    while legal := board.legal_moves():
        board.play(chance.choice(legal))
    return 0.5 if board.winner is None else float(board.winner == us)


def search(client: Client, options: argparse.Namespace) -> None:
    arms: list[str] = []
    tree = grow(options.moves, options.depth, arms)
    if isinstance(tree, str):
        raise ValueError("the game is over, or the depth is 0")
    experiment = client.create(
        arms,
        name=f"Connect Four after {options.moves or 'no moves'}",
        reward={"family": "bounded", "low": 0, "high": 1},
        goal={"kind": "move", "tree": tree, "epsilon": options.epsilon},
        delta=options.delta,
    )
    us, chance = Board(options.moves).to_move, random.Random(options.seed)
    decision = experiment.decision()
    while not decision.stop:
        decision = experiment.observe_batch(
            {"assignment_id": each.id, "reward": playout(each.arm, us, chance)}
            for each in experiment.assign_batch(options.batch_size)
        ).decision
    for move in experiment.status().moves or ():
        bounds = f"{move.low:.2f} to {move.high:.2f}"
        print(f"{move.name}  {move.value:.2f} ({bounds})  {move.observations:>6,} playouts")
    print(decision.summary)
    print("Expected line:", *decision.line or ())


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("moves", nargs="?", default="", help="the columns played so far, such as 4433")
    add("--depth", type=int, default=2, help="how many moves the tree looks ahead (default: 2)")
    add("--epsilon", type=float, default=0.05, help="a difference too small to matter")
    add("--delta", type=float, default=0.05, help="the accepted chance of a wrong answer")
    add("--batch-size", type=int, default=100, help="playouts between two looks (default: 100)")
    add("--seed", type=int, default=0)
    add("--url", help="the server (default: TRACKSTOP_URL, else http://127.0.0.1:8000)")
    options = parser.parse_args(arguments)
    try:
        with Client(options.url) as client:
            search(client, options)
    except (ClientError, ValueError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
