"""A fitted decision tree: an array of nodes, with the root at index 0."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Floats, Records
from algos.errors import InputError
from algos.text import format_count
from algos.trees.nodes import CATEGORY_SET, LEAF, NODE, PROPORTION, PackedTrees, concatenate_trees
from algos.trees.prediction import add_leaf_values
from algos.validation import convert_matrix


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Records
    category_sets: Records = field(default_factory=lambda: np.empty(0, CATEGORY_SET))
    proportions: Records = field(default_factory=lambda: np.empty(0, PROPORTION))

    def __setstate__(self, state: dict[str, Any]) -> None:
        nodes = state["nodes"]
        if "mass" in nodes.dtype.names:  # pickled by release 0.1.0
            stored, nodes = nodes, np.zeros(len(nodes), NODE)
            for name in ("feature", "left", "threshold", "value", "gain", "missing_left"):
                nodes[name] = stored[name]
            nodes["row_count"] = stored["rows"]
            nodes["impurity_decrease"] = np.maximum(stored["gain"], 0) * stored["mass"]
            state = vars(Tree(nodes))
        vars(self).update(state)

    def predict(self, X: ArrayLike) -> Floats:
        """Return each row's mean, or its class index as a float."""
        X = convert_matrix(X)
        if X.shape[1] <= (max_feature := self.nodes["feature"].max()):
            raise InputError(f"X must have at least {max_feature + 1} features; got {X.shape[1]}")
        predictions = np.zeros((len(X), 1))
        add_leaf_values(self.to_packed(), np.zeros(1, np.int64), np.ones(1), X, predictions)
        return predictions[:, 0]

    def to_packed(self) -> PackedTrees:
        arrays = self.nodes, self.category_sets, self.proportions
        return PackedTrees(*arrays, np.array([(0, 0, 0), tuple(map(len, arrays))]))

    def importances(self, features: int) -> Floats:
        """Return the total impurity decrease of each of `features` features."""
        splits = self.nodes[self.nodes["feature"] != LEAF]
        totals = np.bincount(splits["feature"], splits["impurity_decrease"], minlength=features)
        return totals.astype(np.float64)

    def describe(self, feature_names: Sequence[str], class_names: Sequence[str] = ()) -> str:
        """Return the tree as indented lines. Without `class_names`, leaves show their value."""
        leaves = self.nodes[self.nodes["feature"] == LEAF]
        feature_names = _validate_names("feature_names", feature_names, self.nodes["feature"].max())
        if class_names := _validate_names("class_names", class_names, -1):
            _validate_names("class_names", class_names, int(np.abs(leaves["value"]).max()))

        def iter_lines(index: int, prefix: str, indent: str) -> Iterator[str]:
            node = self.nodes[index]
            rows = format_count(int(node["row_count"]), "row")
            if node["feature"] == LEAF:
                value = class_names[int(node["value"])] if class_names else f"{node['value']:.6g}"
                yield f"{prefix}→ {value}  ({rows})"
                return
            condition = self._format_condition(node, feature_names, "≤")
            yield f"{prefix}{condition}?  (gain {max(node['gain'], 0):.4f}, {rows})"
            yield from iter_lines(node["left"], f"{indent}├─ yes: ", f"{indent}│  ")
            yield from iter_lines(node["left"] + 1, f"{indent}└─ no:  ", f"{indent}   ")

        return "\n".join(iter_lines(0, "", ""))

    def format_expression(self, feature_names: Sequence[str], index: int = 0) -> str:
        """Return the subtree at `index` on one line, as `(condition ? left : right)`."""
        node = self.nodes[index]
        if node["feature"] == LEAF:
            return f"{node['value']:g}"
        left, right = (self.format_expression(feature_names, node["left"] + i) for i in (0, 1))
        return f"({self._format_condition(node, feature_names, '<=')} ? {left} : {right})"

    def _format_condition(self, node: Any, feature_names: Sequence[str], operator: str) -> str:
        name, suffix = feature_names[node["feature"]], " or missing" if node["missing_left"] else ""
        if node["is_categorical"]:
            categories = self.category_sets[node["category_set"]]
            bits = np.unpackbits(categories["right_bins"].view(np.uint8), bitorder="little")
            # The bins outside this feature's range of codes all go one way, so list the other way.
            codes = np.flatnonzero(bits[1:-1] != bits[-1]) + categories["first_category"]
            return (
                f"{name} {'in' if bits[-1] else 'not in'} {{{', '.join(map(str, codes))}}}{suffix}"
            )
        if node["threshold"] == np.inf:
            return f"{name} is not missing"
        return f"{name} {operator} {node['threshold']:.10g}{suffix}"


def _validate_names(name: str, names: Any, max_index: int) -> list[Any]:
    if not np.iterable(names) or len(names := list(names)) <= max_index:
        raise InputError(f"{name} must be a sequence of at least {max_index + 1} names", name)
    return list(names)


def pack_trees(trees: Sequence[Tree]) -> PackedTrees:
    return concatenate_trees([tree.to_packed() for tree in trees])


def unpack_trees(trees: PackedTrees) -> list[Tree]:
    """Return the trees as views of the packed arrays."""
    return [Tree(*trees.get_range(index, index + 1)[:3]) for index in range(trees.tree_count)]
