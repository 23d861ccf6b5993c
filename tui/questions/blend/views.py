"""The tables, figures, steps and findings that describe one blend."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from algos.arrays import Floats
from algos.blending import Blend, Leaderboard
from algos.blending.demonstration import Competition
from algos.blending.predictions import PredictionFile
from algos.text import format_count, format_list
from tui.results import Axis, Bars, Display, Figure, Finding, Reading, Step, Steps, Table

MAX_LISTED_NAMES = 8
# A step's table holds only this many of the most recent queries.
MAX_QUERY_ROWS = 8


def build_demonstration_reading(
    public: Competition, private: Competition, leaderboard: Leaderboard
) -> Reading:
    models = format_count(len(public.names), "regressor")
    public_count, private_count = len(public.y), len(private.y)
    return Reading(
        f"boston.csv · {models} · {public_count} public and {private_count} private rows",
        f"{models}, fitted on a random half of Boston, predict MEDV on the other "
        f"{public_count + private_count} rows. The oracle scores {public_count} of those, and "
        f"c₀ = {leaderboard.zero_score:.6g}.",
    )


def build_file_reading(file: PredictionFile, leaderboard: Leaderboard) -> Reading:
    rows, models = format_count(len(file.H), "row"), format_count(len(file.model_names), "model")
    names = format_list(file.model_names, MAX_LISTED_NAMES)
    coverage = "every row"
    if leaderboard.private:
        coverage = f"{100 * (1 - leaderboard.private):.3g}% of the rows"
    precision = f"±{leaderboard.score_error:.1g}"
    if leaderboard.zero_score_error != leaderboard.score_error:
        precision += f" (the zero score, ±{leaderboard.zero_score_error:.1g}; --decimals sets both)"
    sentences = (
        f"{file.file_name} has {rows} of predictions by {models}: {names}.",
        *file.notes,
        f"The scores are taken to cover {coverage}, and to be right within {precision}.",
    )
    return Reading(f"{file.file_name} · {rows} · {models}", " ".join(sentences))


def build_weight_views(
    names: Sequence[str], leaderboard: Leaderboard, blend: Blend
) -> Iterator[Display]:
    yield Table(
        name="weights",
        title="Scores and weights",
        view="Weights",
        columns=("hypothesis", "rmse", "weight"),
        rows=list(zip(names, leaderboard.scores.tolist(), blend.weights.tolist(), strict=True)),
        formats=("", ".6g", ".4f"),
    )
    yield _build_weight_figure(blend.weights, len(names), "Weights")


def _build_weight_figure(weights: Floats, model_count: int, view: str) -> Figure:
    return Figure(
        name="weight_bars",
        title="The blend's weights",
        view=view,
        x=Axis("hypothesis, by its row in the table", limits=(0.5, model_count + 0.5)),
        y=Axis("weight"),
        layers=(Bars("weight", np.arange(1, len(weights) + 1), weights),),
    )


def build_predictions_table(file: PredictionFile, blend: Blend) -> Table:
    return Table(
        name="predictions",
        title="Blended predictions",
        view="Predictions",
        columns=(*file.ids, "prediction"),
        rows=list(zip(*file.ids.values(), (file.H @ blend.weights).tolist(), strict=True)),
        formats=".6g",
    )


def build_score_findings(
    public: Competition, private: Competition, blend: Blend
) -> Iterator[Finding]:
    """Compare the exact scores of the blend and of the best model on the public rows."""
    best = public.find_best_hypothesis()
    yield Finding(
        "blend",
        f"From {format_count(len(public.names), 'score')}, the blend gets "
        f"{public.score_blend(blend.weights):.3f}; "
        f"the best model, {public.score_hypothesis(best):.3f}.",
    )
    if len(private.y):
        yield Finding(
            "private",
            f"On the {format_count(len(private.y), 'private row')} the blend scores "
            f"{private.score_blend(blend.weights):.3f}, "
            f"and that model {private.score_hypothesis(best):.3f}.",
        )


def build_expected_score_findings(
    names: Sequence[str], leaderboard: Leaderboard, blend: Blend
) -> Iterator[Finding]:
    """Compare the blend with the leaderboard's best model, from the scores alone."""
    best_score, (low, high) = leaderboard.scores.min(), blend.expected_range
    yield Finding(
        "expected",
        f"Expected score {blend.expected_score:.6g}; the best model has {best_score:.6g}.",
    )
    if f"{low:.6g}" == f"{high:.6g}":
        return
    if high < best_score - leaderboard.score_error:
        relation = "beats"
    elif low < best_score + leaderboard.score_error:
        relation = "may not beat"
    else:
        relation = "loses to"
    yield Finding(
        "range",
        f"The scores are not exact, and put the blend's from {low:.6g} to {high:.6g}, "
        f"so it {relation} {names[leaderboard.best_index]}.",
    )


def build_rank_findings(blend: Blend) -> Iterator[Finding]:
    if blend.rank < len(blend.weights):
        yield Finding(
            "rank",
            f"The {len(blend.weights)} columns of predictions have rank {blend.rank}, so many "
            "weights give the same blend. These are the ones of least norm.",
        )
    if blend.truncated_rank:
        yield Finding(
            "unsettled",
            "The scores are too rough to tell some models apart: the weights are held at zero "
            f"along {blend.truncated_rank} of {format_count(blend.rank, 'direction')}, where they "
            "would follow the scores' errors. Scores with more decimals, or on more rows, settle "
            "more.",
        )


def build_query_steps(
    names: Sequence[str],
    leaderboard: Leaderboard,
    ridge: float,
    extra_steps: Sequence[Callable[[], Step]] = (),
) -> Steps:
    """Return one step for each of the K queries of part (c), followed by `extra_steps`."""
    K = len(names)

    def build_step(k: int) -> Step:
        return _build_query_step(names, leaderboard, ridge, k) if k < K else extra_steps[k - K]()

    return Steps(
        name="queries",
        title="Query by query",
        view="Queries",
        count=K + len(extra_steps),
        step=build_step,
    )


def _build_query_step(names: Sequence[str], leaderboard: Leaderboard, ridge: float, k: int) -> Step:
    """Return the blend of hypotheses 0 to `k`, and the computation of yᵀh for hypothesis `k`."""
    queried = replace(leaderboard, H=leaderboard.H[:, : k + 1], scores=leaderboard.scores[: k + 1])
    blend, n, score = queried.blend(ridge), len(queried.H), queried.scores[k]
    inner_products = n * queried.t
    caption = (
        f"(b, c) Query {k + 1} of {len(names)}: rMSE({names[k][:30]}) = {score:.6g}\n"
        "yᵀh = (n·c₀² + ‖h‖² − n·rMSE(h)²)/2\n"
        f"    = ({n}·{queried.zero_score:.6g}² + {n * queried.G[k, k]:.7g} − {n}·{score:.6g}²)/2"
        f" = {inner_products[k]:.6g}\n"
        f"The blend of the {format_count(k + 1, 'model')} so far has an expected score of "
        f"{blend.expected_score:.6g}."
    )
    rows = list(zip(names[: k + 1], queried.scores, inner_products, blend.weights, strict=True))
    rows = rows[-MAX_QUERY_ROWS:]
    table = Table(
        name="known",
        title="Known so far",
        view="Queries",
        columns=("hypothesis", "rmse", "yᵀh", "weight"),
        rows=rows,
        formats=("", ".4g", ".6g", ".3f"),
        marked=frozenset({(len(rows) - 1, 1), (len(rows) - 1, 2)}),
    )
    return Step(caption, (table, _build_weight_figure(blend.weights, len(names), "Queries")))
