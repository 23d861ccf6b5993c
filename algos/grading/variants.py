"""The conventions and mistakes that are recognised, as settings of the naive implementation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, Self

from algos.grading.naive import RANK_METHODS, Rules

# What to change, for each mistake.
ADVICE = {
    "unweighted-leaves": "Label each leaf with the class of largest total weight, not with the "
    "most frequent class.",
    "unweighted-gain": "Compute the entropies and the children's shares from the rows' weights, "
    "not from row counts.",
    "global-thresholds": "Compute the deciles again at each node, from that node's rows only.",
    "gini": "Score splits by information gain (entropy), not by Gini impurity.",
    "wrong-depth": "Grow trees of depth 2: a root split, and one more split in each child.",
    "unweighted-vote": "Multiply each tree's vote by its α in the final prediction.",
    "weight-update": "After each round, multiply the misclassified rows' current weights by "
    "(1 − ε)/ε relative to the others', and normalise.",
    "no-bootstrap": "Train each tree on its own sample of n rows drawn with replacement.",
    "features-per-tree": "Draw the M features again at every node, not once for each tree.",
    "rows-never-tested": "Put the n mod k remaining rows into test folds too, as "
    "numpy.array_split does.",
    "test-rows-in-training": "Remove a fold's test rows from the rows that its model is fitted on.",
}
PERCENTILE_METHODS = (
    "linear",
    "lower",
    "floor_rank",
    "nearest",
    "midpoint",
    "higher",
    "inverted_cdf",
    "weibull",
    "hazen",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "median_unbiased",
    "normal_unbiased",
    *(method for method in RANK_METHODS if method != "floor_rank"),
)


@dataclass(frozen=True)
class Mistake:
    """One form of the mistake `name`. `switches` are its values of fields of `Rules`."""

    name: str
    description: str  # completes "the errors are those of …"
    switches: frozendict[str, Any] = frozendict()


def _define_mistake(name: str, description: str, **switches: Any) -> Mistake:
    return Mistake(name, description, frozendict(switches))


def _define_update(weight_update: str, description: str) -> Mistake:
    return _define_mistake("weight-update", description, weight_update=weight_update)


GINI = _define_mistake("gini", "splits chosen by Gini impurity", criterion="gini")
GLOBAL_THRESHOLDS = _define_mistake(
    "global-thresholds", "the root's deciles used at every node", threshold_rows="training"
)
WRONG_DEPTHS = tuple(
    _define_mistake("wrong-depth", description, depth=depth)
    for depth, description in (
        (1, "trees of depth 1"),
        (3, "trees of depth 3 or more"),
        (4, "trees of depth 4 or more"),
    )
)
LEAKAGE = Mistake("test-rows-in-training", "a model fitted on its test rows too")
UNWEIGHTED_TREE = (
    _define_mistake("unweighted-leaves", "leaves that ignore the weights", weighted_leaves=False),
    _define_mistake("unweighted-gain", "gains that ignore the weights", weighted_gain=False),
)
UNWEIGHTED_VOTE = _define_mistake("unweighted-vote", "a vote that ignores α", weighted_vote=False)
HALVED_UPDATE = _define_update("halved", "a weight update with half the exponent")
CONSTANT_WEIGHTS = _define_update("none", "weights that never change")
# These change the first tree already.
TREE_MISTAKES = (
    GINI,
    GLOBAL_THRESHOLDS,
    _define_mistake("global-thresholds", "the whole file's deciles", threshold_rows="table"),
    LEAKAGE,
    *WRONG_DEPTHS,
)
# These have no effect with B = 1.
BOOSTING_MISTAKES = (
    *UNWEIGHTED_TREE,
    UNWEIGHTED_VOTE,
    CONSTANT_WEIGHTS,
    HALVED_UPDATE,
    _define_update("doubled", "a weight update with twice the exponent"),
    _define_update("reversed", "a weight update with the wrong sign"),
    _define_update("reversed-halved", "a weight update with the wrong sign and half the exponent"),
    _define_update("unnormalized", "an ε summed from weights that are not normalised"),
    _define_update("restarted", "an update that discards the earlier rounds' weights"),
    _define_update("zero-one-labels", "the update exp(−α·y·h) applied to labels 0 and 1"),
)


@dataclass(frozen=True)
class Variant:
    percentile_method: str = "linear"
    strict: bool = False
    # How far Boston50's and Boston75's cuts lie from the linear percentile's, in rows.
    cut_shifts: tuple[int, int] = (0, 0)
    mistakes: tuple[Mistake, ...] = ()

    @property
    def rules(self) -> Rules:
        switches = {key: value for m in self.mistakes for key, value in m.switches.items()}
        return Rules(percentile_method=self.percentile_method, strict=self.strict, **switches)

    def add_mistakes(self, *mistakes: Mistake) -> Self:
        return replace(self, mistakes=(*self.mistakes, *mistakes))

    def list_conventions(self) -> list[str]:
        names = ["strict-threshold"] if self.strict else []
        if self.percentile_method != "linear":
            names.append(f"percentile-{self.percentile_method.replace('_', '-')}")
        return names


def iter_combinations(mistakes: tuple[Mistake, ...], size: int) -> Iterator[tuple[Mistake, ...]]:
    """Yield each choice of `size` mistakes with distinct names."""
    for chosen in combinations(mistakes, size):
        if len({mistake.name for mistake in chosen}) == size:
            yield chosen


def list_threshold_conventions() -> list[Variant]:
    """Return the correct ways to compute and apply thresholds, the commonest first."""
    return [Variant(*pair) for pair in product(PERCENTILE_METHODS, (False, True))]
