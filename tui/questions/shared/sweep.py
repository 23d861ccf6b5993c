"""A parameter sweep: one ensemble at several stages, on each of a dataset's problems."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from algos.adaboost import AdaBoostSpec
from algos.evaluation.cross_validation import Experiment
from algos.evaluation.folds import make_dataset_folds, read_fold_file
from algos.forest import ForestSpec
from algos.tables import Dataset
from tui.questions.shared.fitting import iter_fold_notes

type EnsembleSpec = AdaBoostSpec | ForestSpec


class FoldParameters(Protocol):
    @property
    def folds(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def fold_file(self) -> Path | None: ...


@dataclass(frozen=True)
class SweepLabels:
    model_name: str  # "AdaBoost"
    symbol: str  # "B"
    axis_label: str  # "trees (B)"


@dataclass(frozen=True, eq=False)
class ParameterSweep[Spec: EnsembleSpec]:
    dataset: Dataset
    spec: Spec
    experiments: list[Experiment[Spec]]  # one for each of the dataset's problems
    has_fold_file: bool
    fold_notes: tuple[str, ...]  # sentences for the dataset's description
    labels: SweepLabels

    @property
    def stages(self) -> Sequence[int]:
        return self.spec.stages

    @property
    def fold_names(self) -> tuple[int, ...]:
        return self.experiments[0].folds.names


def create_sweep[Spec: EnsembleSpec](
    dataset: Dataset, spec: Spec, parameters: FoldParameters, labels: SweepLabels
) -> ParameterSweep[Spec]:
    """Return the sweep on the folds of `parameters.fold_file`, or else on the default folds."""
    targets = [problem.y.astype(np.uint8) for problem in dataset.problems]
    if parameters.fold_file is None:
        k, seed = parameters.folds, parameters.seed
        assignments = [make_dataset_folds(dataset, y, k, seed, use_time=False) for y in targets]
        notes = tuple(iter_fold_notes(dataset, assignments[0], k))
    else:
        assignments = [read_fold_file(parameters.fold_file, dataset)] * len(targets)
        notes = () if dataset.groups is None else ("`fold_file` overrides the grouping of rows.",)
    experiments = [
        Experiment(spec, y, folds) for y, folds in zip(targets, assignments, strict=True)
    ]
    return ParameterSweep(
        dataset, spec, experiments, parameters.fold_file is not None, notes, labels
    )
