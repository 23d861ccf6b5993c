"""The rounds of one AdaBoost fit, as a table and as steps, and the findings on early stops."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from algos.adaboost import AdaBoost, AdaBoostSpec, train_adaboost
from algos.errors import InputError
from algos.evaluation.cross_validation import CrossValidationResult
from algos.tables import Problem
from algos.text import format_list
from tui.questions.shared.sweep import ParameterSweep
from tui.questions.shared.views import build_rounds_table
from tui.results import Axis, Figure, Finding, Listing, Points, Step, Steps, Table

MAX_PLOTTED_ROWS = 2000
STOP_EXPLANATIONS = {
    "perfect": "a tree made no training mistake, and so decides alone",
    "chance": "no tree did better than chance",
}


def iter_early_stop_findings(
    problems: Sequence[Problem], results: Sequence[CrossValidationResult]
) -> Iterator[Finding]:
    for problem, result in zip(problems, results, strict=True):
        for reason, explanation in STOP_EXPLANATIONS.items():
            counts = [stop.tree_count for stop in result.details.values() if stop.reason == reason]
            if counts:
                first, last = min(counts), max(counts)
                rounds = f"{first}" if first == last else f"{first} to {last}"
                yield Finding(
                    f"{reason}{problem.key}",
                    f"{problem.title}: {len(counts)} of {len(result.test)} folds stopped after "
                    f"round {rounds} because {explanation}. Larger B repeats their last result.",
                )


class BoostingTrace:
    """The fit to the training rows of fold `fold_name`, or to all rows. It is computed lazily."""

    def __init__(
        self, sweep: ParameterSweep[AdaBoostSpec], problem_index: int, fold_name: int | None
    ) -> None:
        self.spec, self.dataset = sweep.spec, sweep.dataset
        self.problem = self.dataset.problems[problem_index]
        folds = sweep.experiments[problem_index].folds
        if fold_name is None:
            self.train_mask = np.ones(len(self.dataset.X), np.bool_)
            self.label = f"{self.problem.title}, all rows"
        elif fold_name in folds.names:
            self.train_mask = folds.make_fold(folds.names.index(fold_name)).train_mask
            self.label = f"{self.problem.title}, fold {fold_name}"
        else:
            names = format_list([str(name) for name in folds.names])
            raise InputError(f"there is no fold {fold_name}; the folds are {names}", "trace_fold")

    @cached_property
    def model(self) -> AdaBoost:
        spec, y = self.spec, self.problem.y
        stages = spec.stages[-1:]
        return train_adaboost(spec.features, y, self.train_mask, stages, spec.depth, spec.splits)

    def build_table(self) -> Table:
        train_rows = np.flatnonzero(self.train_mask)
        return build_rounds_table(self.dataset, self.problem, self.model, train_rows, self.label)

    def build_steps(self) -> Steps:
        title, count = f"{self.label}: boosting rounds", self.spec.stages[-1]
        return Steps(name="steps", title=title, view="Steps", count=count, step=self._build_step)

    def _build_step(self, index: int) -> Step:
        t, rows = min(index, len(self.model.trees) - 1), np.flatnonzero(self.train_mask)
        staged_weights = self.model.iter_sample_weights(self.dataset.X[rows], self.problem.y[rows])
        weights, misclassified = next(islice(staged_weights, t, None))
        row_numbers = self.dataset.kept_rows[rows] + 1
        stride = math.ceil(len(rows) / MAX_PLOTTED_ROWS)
        figure = Figure(
            name="weights",
            title=f"Weights going into round {t + 1}",
            view="Steps",
            x=Axis("data row"),
            y=Axis("weight", log=True),
            layers=tuple(
                Points(name, row_numbers[mask][::stride], weights[mask][::stride], name == "wrong")
                for name, mask in (("right", ~misclassified), ("wrong", misclassified))
            ),
        )
        text = self.model.trees[t].describe(self.dataset.feature_names, self.problem.class_names)
        listing = Listing(name="tree", title=f"Tree {t + 1}", view="Steps", text=text)
        prefix = f"The run ended after round {t + 1}. " if index > t else ""
        return Step(prefix + self._format_update(t, int(misclassified.sum())), (figure, listing))

    def _format_update(self, t: int, misclassified_count: int) -> str:
        error, alpha = self.model.errors[t], self.model.alphas[t]
        if alpha == np.inf:
            return "This tree gets no row wrong, so it decides alone."
        if alpha == 0:
            return f"With ε = {error:.4f}, this tree is no better than chance."
        K = np.count_nonzero(np.bincount(self.problem.y[self.train_mask]))
        log_odds = f"ln({1 - error:.4g}/{error:.4g})"
        formula = f"½·{log_odds}" if K == 2 else f"½·({log_odds} + ln {K - 1})"
        return (
            f"{misclassified_count:,} rows are wrong, and weigh ε = {error:.4g}.  "
            f"α = {formula} = {alpha:.4f}\n"
            f"Their weights grow by e^(2α) = {np.exp(2 * alpha):.4g}, then all are normalised."
        )
