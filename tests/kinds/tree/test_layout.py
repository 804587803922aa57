"""The arrays against plain recursion, and the shares of δ against every pair of strategies."""

from itertools import product

import numpy as np
import pytest

from benchmarks.trees.shapes import PUBLISHED, game, uneven
from trackstop.kinds.tree.structure.layout import Tree

SEEDS = range(25)


def built(means):
    root, arms = game(means)
    tree = Tree(root, list(arms))
    leaf_of = {list(arms)[arm]: leaf for leaf, arm in enumerate(tree.arms)}
    return root, tree, np.array([list(arms.values())])[:, tree.arms], leaf_of


def strategies(node, leaf_of, *, chooses):
    """The leaves that each strategy reaches, for a player who chooses here or one move later."""
    if isinstance(node, str):
        return [[leaf_of[node]]]
    below = [strategies(child, leaf_of, chooses=not chooses) for child in node.values()]
    if chooses:
        return [each for child in below for each in child]
    return [[leaf for part in parts for leaf in part] for parts in product(*below)]


def minimax(node, *, ours):
    if np.isscalar(node):
        return node, []
    found = [minimax(child, ours=not ours) for child in node]
    move = (max if ours else min)(range(len(node)), key=lambda each: found[each][0])
    return found[move][0], [str(move), *found[move][1]]


@pytest.mark.parametrize("seed", SEEDS)
def test_values_and_lines_are_those_of_minimax(seed):
    means = uneven(np.random.default_rng(seed), 5, 3)
    _, tree, scores, _ = built(means)
    values, lines = zip(*(minimax(move, ours=False) for move in means), strict=True)
    assert tree.values(scores)[0].tolist() == list(values)
    assert tree.lines(scores, range(3)) == [[str(n), *line] for n, line in enumerate(lines)]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_strategy_is_the_cheapest_of_all(seed):
    root, tree, costs, leaf_of = built(uneven(np.random.default_rng(seed), 4, 3))
    for ours, (move, node) in product((True, False), enumerate(root.values())):
        every = strategies(node, leaf_of, chooses=not ours)
        chosen = tree.strategy(costs, ours=ours)[0] & (tree.move_of == move)
        assert set(np.flatnonzero(chosen)) == set(min(every, key=lambda s: costs[0, s].sum()))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_claims_that_could_be_false_share_at_most_delta(seed):
    root, tree, _, leaf_of = built(uneven(np.random.default_rng(seed), 4, 3))
    first, second = np.exp(tree.credits)
    theirs = [strategies(node, leaf_of, chooses=True) for node in root.values()]
    ours = [strategies(node, leaf_of, chooses=False) for node in root.values()]
    pairs = []
    for best, mine in enumerate(ours):
        others = theirs[:best] + theirs[best + 1 :]
        wrong = sum(max(first[leaves].sum() for leaves in each) for each in others)
        spent = wrong * max(second[leaves].sum() for leaves in mine) / tree.multiplicity
        assert spent == pytest.approx(1)
        pairs.append(max(map(len, mine)) * sum(max(map(len, each)) for each in others))
    assert tree.multiplicity == max(pairs)
    assert min(first.min(), second.min()) > 1 - 1e-12


@pytest.mark.parametrize(
    ("means", "multiplicity"), [(PUBLISHED, 6), (np.zeros((10, 10, 10)), 900), ([0] * 5, 4)]
)
def test_an_even_tree_shares_delta_equally(means, multiplicity):
    tree = built(means)[1]
    assert tree.multiplicity == multiplicity
    assert np.abs(tree.credits).max() < 1e-12


def test_leaves_with_no_data_are_passed_over():
    _, tree, scores, _ = built([[np.nan, 0.4], [[np.nan], np.nan]])
    assert np.array_equal(tree.values(scores), [[0.4, np.nan]], equal_nan=True)
    assert tree.lines(scores, [0, 1]) == [["0", "1"], ["1"]]
