"""The transition density over a band of steps: past transitions, moved along a regression and weighted by a forest."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.models.direct.state import States
from tsdensity.models.direct.trees import add_errors, grow, leaves

_PENALTIES, _FOLDS = np.array([10, 40, 160, 800, 4000]), 5
"""The ridge penalties that are tried on unseen stretches of time, for each transition that ends in the same value."""

_LEAST_ERROR, _LARGEST_TARGET = 0.5, 30
"""In scales. Weights of 1/|error| make the regression one of the median, but for errors under the first."""

_STRETCHES, _SPLIT_SHARE = 16, 0.5
"""A tree is grown on this share of some stretches of time, so that the other transitions in a leaf had no say in it."""

_LEAF, _VARIABLE_SHARE = 8, 0.45
"""A leaf holds about this many distinct targets. A split is the best of random ones in this share of the variables."""

_PRUNINGS = np.array([1, 3, 10, 40, 1e6])
"""The factors on the leaves' size that are tried on unseen stretches. The last leaves no split, which suits noise."""

_GRID = 2**14
"""Trees see numbers in multiples of its inverse, so that a change of units seldom decides a tie between splits."""

_LARGEST_ERROR = 5
"""In mean absolute errors: how far one transition can pull a split."""

_DRAWS = 16
"""From each tree's leaf, evenly spaced in its order."""


class DirectTransitions(NamedTuple):
    """Pairs of a state and the value some `steps` later, in scales from the level.

    Attributes:
        atoms: The slot of each value's point mass, or −1.
        times: Each value's place in its series, from 0 to 1.
        targets: The number of distinct values that the pairs end in.
    """

    states: States
    steps: Ints
    values: Floats
    atoms: Ints
    times: Floats
    targets: int

    @classmethod
    def joined(cls, parts: Sequence["DirectTransitions"]) -> "DirectTransitions":
        states, *columns, targets = zip(*parts, strict=True)
        steps, values, atoms, times = map(np.concatenate, columns)
        return cls(States(*map(np.concatenate, zip(*states, strict=True))), steps, values, atoms, times, sum(targets))

    @property
    def repeats(self) -> float:
        """How many of the pairs end in the same value, on average."""
        return len(self.steps) / self.targets

    def stretches(self, count: int) -> Ints:
        """For each pair, its number among this many stretches of time with equally many pairs."""
        return np.argsort(np.argsort(self.times, kind="stable")) * count // len(self.times)


def _on_grid(values: Floats) -> Floats:
    """In place."""
    values *= _GRID
    return np.multiply(np.rint(values, out=values), 1 / _GRID, out=values)


def _columns(states: States, steps: Ints, longest: int) -> Floats:
    """The regression's columns. What holds at the origin fades with the step, at two rates."""
    quickly, slowly = np.exp(-steps / 3)[:, None], np.exp(-2 * steps / longest)[:, None]
    near, far = states.at_origin, states.at_target
    return np.hstack([near, far, near * quickly, near * slowly, far * slowly, np.ones((len(steps), 1))])


def _regression(columns: Floats, past: DirectTransitions) -> tuple[Floats, Floats]:
    """The slopes, and each transition's prediction by a fit without its stretch of time."""
    columns, target = _on_grid(columns.astype(np.float32)), past.values.clip(-_LARGEST_TARGET, _LARGEST_TARGET)
    folds = past.stretches(_FOLDS)
    counts = np.where(past.atoms < 0, 1, 0.01)
    ridges = past.repeats * _PENALTIES[:, None, None] * np.eye(columns.shape[1])

    def products(rows: np.ndarray | slice, weights: Floats) -> tuple[Floats, Floats]:
        weighted = columns[rows] * np.sqrt(weights[rows, None]).astype(np.float32)
        return weighted.T @ weighted, (target * weights)[rows] @ columns[rows]

    gram, pulls = products(slice(None), counts)
    weights = counts / np.maximum(np.abs(target - columns @ np.linalg.solve(gram + ridges[1], pulls)), _LEAST_ERROR)
    weights *= counts.sum() / weights.sum()
    grams, pulls = map(np.array, zip(*(products(folds == fold, weights) for fold in range(_FOLDS)), strict=True))
    gram, pull = grams.sum(axis=0, dtype=float), pulls.sum(axis=0)
    slopes = np.linalg.solve(gram - grams + ridges[:, None], (pull - pulls)[None, ..., None])[..., 0]
    unseen = np.empty((len(ridges), len(target)))
    for fold in range(_FOLDS):
        unseen[:, folds == fold] = slopes[:, fold] @ columns[folds == fold].T
    best = int((np.abs(target - unseen) @ counts).argmin())
    return np.linalg.solve(gram + ridges[best], pull), unseen[best]


def _variables(states: States, predictions: Floats, is_sheared: bool) -> Floats:
    """The variables that a tree splits on. For sheared transitions, each guess is set against the regression's."""
    shift = is_sheared * predictions[:, None]
    parts = states.at_origin - shift, states.at_target - shift, states.context, predictions[:, None]
    return _on_grid(np.hstack(parts, dtype=np.float32))


@storable
@dataclass(frozen=True, eq=False)
class Tree:
    """A regression tree as arrays. The transitions `members` from `starts[k]` up to `starts[k + 1]` are in node k."""

    links: Ints
    thresholds: Floats
    members: Ints
    starts: Ints

    def __post_init__(self) -> None:
        # The compiled loop checks no index, and these may come from a file.
        children, nodes = self.links[:, 1:], np.arange(len(self.links))[:, None]
        if (
            len(self.thresholds) != len(nodes)
            or ((children[:, :1] > 0) & ((children <= nodes) | (children >= len(nodes)))).any()
        ):
            raise ValueError("the links make no tree")

    def draws(self, variables: Floats, offset: float) -> Ints:
        """(rows, `_DRAWS`): transitions in each row's leaf."""
        if not 0 <= self.links[:, 0].min() <= self.links[:, 0].max() < variables.shape[1]:
            raise ValueError("the tree does not suit the state")
        found = leaves(variables, self.links, self.thresholds)[:, None]
        first, sizes = self.starts[found], self.starts[found + 1] - self.starts[found]
        return self.members[first + (sizes * ((np.arange(_DRAWS) + offset) / _DRAWS)).astype(int)]


def _grown(variables: Floats, errors: Floats, past: DirectTransitions, seeds: range) -> tuple[list[Tree], Floats]:
    """Pruned trees, and how much each variable explains in them.

    They split on the errors, on their sizes and on the point masses, so that a leaf agrees in all three.
    """
    is_ordinary = past.atoms < 0
    size = np.abs(errors) @ is_ordinary / max(is_ordinary.sum(), 1) + 1e-9
    clipped = (errors / size).clip(-_LARGEST_ERROR, _LARGEST_ERROR) * is_ordinary
    in_atoms = [3.0 * (past.atoms == slot) for slot in np.unique(past.atoms[~is_ordinary])]
    targets = _on_grid(np.column_stack([clipped, np.where(is_ordinary, np.abs(clipped), 1), *in_atoms]))
    columns, order = variables.T.copy(), np.lexsort((errors, past.atoms)).astype(np.uint16)
    leaf, tries = max(round(_LEAF * _SPLIT_SHARE * past.repeats**0.5), 2), max(int(_VARIABLE_SHARE * len(columns)), 1)
    grown, stretches, leasts = [], past.stretches(_STRETCHES), 2 * leaf * _PRUNINGS[::-1]
    totals, losses = np.zeros((len(targets), len(leasts), targets.shape[1])), np.zeros(len(leasts))
    for used, state in map(_randomness, seeds):
        # Few transitions may all lie in the other stretches.
        is_used = used[stretches] | (not used[stretches].any())
        grown.append(grow(columns, targets, np.flatnonzero(is_used), leaf, tries, state))
        # The products of two trees' errors, on the stretches that neither saw, leave out the noise of each.
        add_errors(grown[-1], variables, targets, np.flatnonzero(~is_used), leasts, totals, losses)
    least, trees = leasts[::-1][losses[::-1].argmin()], []
    for nodes in grown:
        links = nodes.pruned(least)
        found = leaves(variables, links, nodes.thresholds)
        members = order[np.argsort(found[order].astype(np.uint16), kind="stable")]
        starts = np.bincount(found + 1, minlength=len(links) + 1).cumsum(dtype=np.int32)
        trees.append(Tree(links, nodes.thresholds, members, starts))
    return trees, sum(nodes.gains for nodes in grown) * size**2


@cache
def _randomness(seed: int) -> tuple[Bools, int]:
    """The stretches that a tree is grown on, and the seed of its splits."""
    rng = np.random.default_rng(seed)
    return rng.permutation(_STRETCHES) < _SPLIT_SHARE * _STRETCHES, int(rng.integers(1, 2**30))


@storable
@dataclass(frozen=True, eq=False)
class Forest:
    """A transition's weight is the share of trees in which it shares the state's leaf (Meinshausen, 2006).

    Half the trees weigh the transitions as they were, and half after each is moved to the present state along the
    regression, which is the shear of `TransitionDensity`. The first suit floors and regimes, and the second trends.

    Attributes:
        values, errors: The past transitions, and what the regression left of each.
        longest: Their longest step. Beyond it, deviations grow as the step to the power `growth`.
        importances: The variance that each variable of the state explains, in the trees and in the regression.
    """

    slopes: Floats
    plain: tuple[Tree, ...]
    sheared: tuple[Tree, ...]
    values: Floats
    errors: Floats
    atoms: Ints
    longest: int
    growth: float
    importances: Floats

    @classmethod
    def of(cls, past: DirectTransitions, trees: int) -> "Forest":
        """With this many trees of each kind, from under 65,536 transitions."""
        longest = int(past.steps.max())
        columns = _columns(past.states, past.steps, longest)
        slopes, predictions = _regression(columns, past)
        errors = past.values - predictions
        plain, _ = _grown(_variables(past.states, predictions, False), past.values, past, range(trees))
        sheared, by_trees = _grown(_variables(past.states, predictions, True), errors, past, range(trees, 2 * trees))
        linear = past.states.at_origin.shape[1] + past.states.at_target.shape[1]
        owners = np.r_[
            :linear, *[slice(past.states.at_origin.shape[1])] * 2, slice(past.states.at_origin.shape[1], linear)
        ]
        by_line = (slopes * ((predictions - predictions.mean()) @ columns))[:-1] / len(errors)
        importances = by_trees[:-1] / trees + np.bincount(owners, by_line, len(by_trees) - 1)
        logs = np.log(past.steps) - np.log(past.steps).mean()
        growth = np.log(np.abs(errors) + 0.1 * np.abs(errors).mean() + 1e-9) @ logs / (logs @ logs + 1)
        numbers = past.values, errors, past.atoms.astype(np.int8)
        return cls(slopes, tuple(plain), tuple(sheared), *numbers, longest, float(np.clip(growth, 0, 0.5)), importances)

    @cached_property
    def _packed(self) -> bytes:
        return pickle.dumps(tuple(getattr(self, field.name) for field in fields(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A panel sends its forests with every task, so their hundreds of arrays are packed and unpacked once."""
        return _unpacked, (self._packed,)

    def predictions(self, states: States, steps: Ints) -> Floats:
        return np.vecdot(_columns(states, np.minimum(steps, self.longest), self.longest), self.slopes)

    def draws(self, states: States, steps: Ints) -> tuple[Floats, Ints]:
        """(rows, draws): values in scales from the level, and the slots of their point masses."""
        predictions = self.predictions(states, steps)
        plain, sheared = (
            np.hstack([tree.draws(variables, (k + 0.5) / len(trees)) for k, tree in enumerate(trees)])
            for trees, variables in (
                (self.plain, _variables(states, predictions, False)),
                (self.sheared, _variables(states, predictions, True)),
            )
        )
        deviations = np.hstack([self.values[plain] - predictions[:, None], self.errors[sheared]])
        widening = np.maximum(steps / self.longest, 1)[:, None] ** self.growth
        return predictions[:, None] + widening * deviations, self.atoms[np.hstack([plain, sheared])]


@lru_cache(8)
def _unpacked(packed: bytes) -> Forest:
    return Forest(*pickle.loads(packed))
