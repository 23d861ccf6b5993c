"""Decision trees for classification and regression.

`grower` grows a tree depth first. At each node, `splitting` finds the threshold with the highest
gain under a criterion from `criteria`. The other modules make that fast without changing the
result: `binning` sorts and bins each feature once, and `histogram` sums a node's rows by bin, so
that only bins that can contain the best threshold are scanned row by row.
"""

from algos.trees.regression import RegressionTreeLearner
from algos.trees.sorting import SortedFeatures, sort_features
from algos.trees.tree import Tree

__all__ = ["RegressionTreeLearner", "SortedFeatures", "Tree", "sort_features"]
