"""Preparing features and learners, and reporting the progress of fits."""

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from algos.combination import LearnerFactory, prepare_learner
from algos.evaluation.cross_validation import Experiment, ProgressUpdate, cross_validate
from algos.evaluation.folds import FoldAssignment
from algos.evaluation.metrics import Metric
from algos.runtime.jit import needs_compilation
from algos.tables import Dataset
from algos.text import format_count
from algos.trees import SortedFeatures, sort_features
from algos.workers import Workers
from tui.results import Progress

# A redraw reads every fold, so one redraw for each fold would be quadratic in the fold count.
MAX_REDRAWS_PER_EXPERIMENT = 20
DISPLAYED_ROUND_COUNT = 10

_sorted_features: WeakKeyDictionary[Dataset, SortedFeatures] = WeakKeyDictionary()


class LearnerParameters(Protocol):
    @property
    def learner(self) -> str: ...
    @property
    def depth(self) -> int: ...
    @property
    def splits(self) -> str: ...
    @property
    def seed(self) -> int: ...


def report_compilation(module: ModuleType) -> Iterator[Progress]:
    """Yield a progress message if the next use of `module` will compile its kernels."""
    if needs_compilation(module):
        yield Progress("compiling the trees (first run only)")


def get_sorted_features(dataset: Dataset, workers: Workers) -> SortedFeatures:
    """Return the dataset's sorted features, from a cache that all questions and runs share."""
    if dataset not in _sorted_features:
        _sorted_features[dataset] = sort_features(dataset.X, workers)
    return _sorted_features[dataset]


def prepare_dataset_learner(
    dataset: Dataset, parameters: LearnerParameters, workers: Workers
) -> LearnerFactory:
    return prepare_learner(
        get_sorted_features(dataset, workers),
        parameters.learner,
        depth=parameters.depth,
        splits=parameters.splits,
        seed=parameters.seed,
    )


def iter_fold_notes(dataset: Dataset, folds: FoldAssignment, k: int) -> Iterator[str]:
    """Yield sentences on the folds that `make_dataset_folds` made when `k` were requested."""
    if folds.order is not None:
        yield (
            f"The folds are in time order, by {dataset.time_name}: each trains on earlier rows "
            "and tests on the next block. `time=none` shuffles the rows instead."
        )
    elif dataset.times is not None:
        yield (
            f"The folds ignore the time order of {dataset.time_name}; "
            "the compare and combine questions follow it."
        )
    if len(folds) < k:
        unit = "groups of rows" if folds.order is None else "distinct times"
        yield f"There are {unit} for only {format_count(len(folds), 'fold')}, not {k:,}."


def iter_fold_updates(
    experiments: Sequence[Experiment[Any]], metric: Metric, workers: Workers
) -> Iterator[tuple[ProgressUpdate, bool]]:
    """Cross-validate, and yield each update with whether its experiment needs a redraw.

    An experiment's last fold always causes a redraw.
    """
    drawn_counts = [0] * len(experiments)
    for update in cross_validate(experiments, metric, workers):
        index = update.experiment_index
        finished_count = update.results[index].finished_count
        fold_count = len(experiments[index].folds)
        needs_redraw = (
            finished_count > drawn_counts[index] + fold_count // MAX_REDRAWS_PER_EXPERIMENT
            or finished_count == fold_count
        )
        if needs_redraw:
            drawn_counts[index] = finished_count
        yield update, needs_redraw


def make_fit_progress(completed_count: int, fit_count: int, prefix: str = "") -> Progress:
    return Progress(f"{prefix}fit {completed_count} of {fit_count}", completed_count, fit_count)


def select_displayed_rounds(round_count: int) -> list[int]:
    """Return up to DISPLAYED_ROUND_COUNT evenly spaced rounds, ending at `round_count`."""
    multiples = range(round_count, round_count * DISPLAYED_ROUND_COUNT + 1, round_count)
    return sorted({-(-multiple // DISPLAYED_ROUND_COUNT) for multiple in multiples})
