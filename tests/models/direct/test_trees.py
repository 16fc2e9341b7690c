import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tsdensity.models.direct.trees import add_errors, grow, leaves

RNG = np.random.default_rng(0)
VARIABLES = RNG.normal(size=(600, 5)).astype(np.float32)
TARGETS = np.column_stack([3.0 * (VARIABLES[:, 2] > 0), VARIABLES[:, 2]]) + RNG.normal(size=(600, 2)) / 4
USED = np.arange(0, 600, 2)


def tree(seed=1):
    return grow(VARIABLES.T.copy(), TARGETS, USED, 4, 3, seed)


def test_a_leaf_holds_the_mean_of_its_rows_and_the_gains_add_up():
    nodes = tree()
    found = leaves(VARIABLES[USED], nodes.links, nodes.thresholds)
    for leaf in np.unique(found):
        assert nodes.sizes[leaf] == np.sum(found == leaf) >= 4
        assert_allclose(nodes.means[leaf], TARGETS[USED][found == leaf].mean(axis=0))
    explained = TARGETS[USED].var(axis=0).mean() - np.mean((TARGETS[USED] - nodes.means[found]) ** 2)
    assert_allclose(nodes.gains.sum(), explained)
    assert nodes.gains.argmax() == 2


def test_a_seed_decides_the_tree():
    assert_array_equal(tree().thresholds, tree().thresholds)
    assert tree().thresholds[0] != tree(2).thresholds[0]


def test_the_errors_of_two_pruned_trees_are_multiplied():
    leasts, totals, products, errors = np.array([1e6, 40, 8.0]), np.zeros((600, 3, 2)), np.zeros(3), []
    for nodes in (tree(1), tree(2)):
        add_errors(nodes, VARIABLES, TARGETS, USED + 1, leasts, totals, products)
        found = [leaves(VARIABLES[USED + 1], nodes.pruned(least), nodes.thresholds) for least in leasts]
        errors.append(nodes.means[found] - TARGETS[USED + 1])
    assert_allclose(products, (errors[0] * errors[1]).sum(axis=(1, 2)))
