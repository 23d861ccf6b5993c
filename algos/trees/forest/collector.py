"""Joins the trees that several threads grow into one `PackedTrees`, without a second copy."""

import threading

import numpy as np

from algos.arrays import Records
from algos.errors import InputError
from algos.runtime.cancellation import POLL_INTERVAL_SECONDS, raise_if_cancelled
from algos.runtime.memory import get_available_memory
from algos.text import format_count
from algos.trees.nodes import PackedTrees, allocate_trees

CAPACITY_MARGIN = 0.125
MIN_CHECKED_BYTES = 2**25  # for less, reading the limits takes a noticeable part of the fit


def require_memory(byte_count: int, purpose: str, remedy: str, parameter: str) -> int:
    """Return the bytes that would remain after allocating `byte_count`, or raise `InputError`."""
    if byte_count < MIN_CHECKED_BYTES:
        return MIN_CHECKED_BYTES
    if byte_count > (available := get_available_memory()):
        raise InputError(
            f"{purpose} would take about {byte_count / 1e6:,.0f} MB of memory, and "
            f"{available / 1e6:,.0f} MB is available; {remedy}",
            parameter,
        )
    return available - byte_count


class TreeCollector:
    """Reserves the memory for all `tree_count` trees by extrapolating from the first ones."""

    def __init__(self, tree_count: int) -> None:
        self._trees = allocate_trees(tree_count, 0)
        self._count = 0
        self._condition = threading.Condition()

    def append(self, first_tree: int, part: PackedTrees) -> None:
        """Wait until the trees before `first_tree` are appended, and then copy `part`."""
        with self._condition:
            while self._count != first_tree:
                self._condition.wait(POLL_INTERVAL_SECONDS)
                raise_if_cancelled()
            count, offsets = first_tree + part.tree_count, self._trees.offsets
            offsets[first_tree : count + 1] = offsets[first_tree] + part.offsets
            if any(offsets[count, i] > len(self._trees[i]) for i in range(3)):
                self._reserve_capacity(count)
            for i in range(3):
                self._write(i, offsets[first_tree, i], part[i])
            self._count = count
            self._condition.notify_all()

    def finish(self) -> PackedTrees:
        for i in range(3):
            self._trees[i].resize(self._trees.offsets[-1, i], refcheck=False)
        return self._trees

    def _reserve_capacity(self, count: int) -> None:
        old, total = self._trees, self._trees.tree_count
        sizes = old.offsets[count] * total / count
        byte_count = int(sum(sizes[i] * old[i].itemsize for i in range(3)))
        remedy = "lower `n_estimators` or `max_depth`, or raise `min_samples_leaf`"
        free_capacity = require_memory(
            byte_count, format_count(total, "tree"), remedy, "n_estimators"
        )
        # A margin costs only address space until it is written, and it avoids a later copy.
        capacities = np.ceil(
            sizes * (1 + min(CAPACITY_MARGIN, free_capacity / byte_count / 2))
        ).astype(int)
        self._trees = allocate_trees(total, *capacities)._replace(offsets=old.offsets)
        for i in range(3):
            self._write(i, 0, old[i][: old.offsets[self._count, i]])

    def _write(self, array_index: int, start: int, records: Records) -> None:
        # NumPy copies a structured array field by field, but its bytes with one memcpy.
        destination = self._trees[array_index][start : start + len(records)]
        destination.view(np.uint8)[:] = records.view(np.uint8)
