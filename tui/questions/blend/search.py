"""Part (a): the query counts of three searches for a perfect blend, and the steps of one."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from algos.arrays import Floats
from algos.blending.demonstration import Competition
from algos.blending.oracle import (
    Oracle,
    Vector,
    recover_targets,
    search_by_brute_force,
    search_by_coordinate,
)
from tui.questions.blend.checks import check_searches
from tui.results import Axis, Figure, Finding, Line, Progress, Result, Step, Table

# A step's table holds at most this many hypotheses, including the one being queried.
MAX_HYPOTHESIS_ROWS = 6


def compare_searches(instance: Competition) -> Iterator[Result]:
    """Run each search on the first n points of `instance`, for every n."""
    point_count, T = instance.H.shape
    searches: dict[str, Callable[[Oracle, Floats], Floats]] = {
        "brute force": search_by_brute_force,
        "one at a time": search_by_coordinate,
        "unit vectors": lambda oracle, H: recover_targets(oracle, len(H)),
    }
    query_counts, errors = np.zeros((2, len(searches), point_count))
    for n in range(1, point_count + 1):
        yield Progress(f"searching at n = {n}", n - 1, point_count)
        H, y = instance.H[:n], instance.y[:n]
        for index, search in enumerate(searches.values()):
            oracle = Oracle(y)
            errors[index, n - 1] = abs(search(oracle, H) - y).max()
            query_counts[index, n - 1] = oracle.queries

    sizes = np.arange(1, point_count + 1)
    yield Figure(
        name="query_counts",
        title=f"Queries to find a perfect blend of T = {T} hypotheses",
        view="Search",
        x=Axis("points n"),
        y=Axis("queries", log=True),
        layers=(
            Line("at most Tⁿ", sizes, float(T) ** sizes, style="dashed"),
            *(
                Line(name, sizes, counts, marked=True)
                for name, counts in zip(searches, query_counts, strict=True)
            ),
        ),
    )
    brute_force, coordinate, unit_vectors = (f"{count:,.0f}" for count in query_counts[:, -1])
    yield Finding(
        "search",
        f"Queries to a perfect blend at n = {point_count}: {brute_force} by brute force, of at "
        f"most {T**point_count:,}; {coordinate} one point at a time; {unit_vectors} with unit "
        "vectors.",
    )
    yield from check_searches(T, query_counts, errors)


class RecordingOracle(Oracle):
    """An oracle that records every query and its score."""

    def __init__(self, y: Floats) -> None:
        super().__init__(y)
        self.candidates: list[Vector] = []
        self.scores: list[float] = []

    def submit_query(self, h: Vector) -> float:
        self.candidates.append(tuple(h))
        self.scores.append(super().submit_query(h))
        return self.scores[-1]


def build_steps(instance: Competition) -> list[Callable[[], Step]]:
    """Return a step factory for each query of the coordinate search."""
    oracle = RecordingOracle(instance.y)
    search_by_coordinate(oracle, instance.H)
    return [partial(_build_step, instance.H, oracle, k) for k in range(oracle.queries)]


def _build_step(H: Floats, oracle: RecordingOracle, k: int) -> Step:
    n, T = H.shape
    candidate, scores = oracle.candidates[k], np.array(oracle.scores[: k + 1])
    caption = f"(a) One point at a time, query {k + 1} of n(T − 1) + 1 = {oracle.queries}\n"
    if k == 0:
        i, t = 0, 0
        caption += f"Start with h1 at every point: rMSE = {scores[k]:.4f}."
    else:
        i, t = (k - 1) // (T - 1), 1 + (k - 1) % (T - 1)  # query k tries hypothesis t at point i
        best, best_score = oracle.candidates[scores[:k].argmin()], scores[:k].min()
        relation, action = ("<", "keep it") if scores[k] < best_score else ("≥", "go back")
        caption += (
            f"At point {i + 1}, try h{t + 1}'s {candidate[i]:g} in place of {best[i]:g}.\n"
            f"rMSE = {scores[k]:.4f} {relation} {best_score:.4f}, the best so far: {action}."
        )
    hypotheses = range(T)[max(0, t + 1 - MAX_HYPOTHESIS_ROWS) :][:MAX_HYPOTHESIS_ROWS]
    table = Table(
        name="trial",
        title="The hypotheses and the query",
        view="Queries",
        columns=("point", *map(str, range(1, n + 1))),
        rows=[*((f"h{j + 1}", *H[:, j]) for j in hypotheses), ("query", *candidate)],
        formats="g",
        marked=frozenset({(hypotheses.index(t), i + 1), (len(hypotheses), i + 1)} if k else ()),
    )
    query_numbers = np.arange(1, k + 2)
    figure = Figure(
        name="trial_scores",
        title="The oracle's answers",
        view="Queries",
        x=Axis("query", limits=(1, oracle.queries)),
        y=Axis("rMSE", limits=(0, max(oracle.scores) or 1)),
        layers=(
            Line("answer", query_numbers, scores, style="muted", marked=True),
            Line("best", query_numbers, np.minimum.accumulate(scores)),
        ),
    )
    return Step(caption, (table, figure))
