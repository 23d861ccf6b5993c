"""The models to compare, each with the estimators' parameter names and defaults."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from difflib import get_close_matches
from itertools import product
from typing import Any

from algos.adaboost import AdaBoostOptions
from algos.bagging import ForestParameters
from algos.errors import InputError
from algos.gradient_boosting import BoostingParameters
from algos.limits import MAX_DEPTH, MAX_TREES
from algos.text import format_list
from algos.trees.binning import MAX_BINS
from algos.trees.grower import ALL_SPLIT_RULES
from algos.validation import validate_choice, validate_integer

BASELINE, ADABOOST, FOREST, BOOSTING = MODELS = (
    "baseline",
    "adaboost",
    "forest",
    "gradient-boosting",
)
MAX_CANDIDATES = 100
CONSTANTS = frozendict(none=None, true=True, false=False)

type Grid = dict[str, dict[str, Any]]  # by parameter: its values, keyed by their text


@dataclass(frozen=True, kw_only=True)
class AdaBoostParameters:
    n_estimators: int = 50
    max_depth: int = 2
    learning_rate: float = 1.0
    splits: str = "histogram"

    def __post_init__(self) -> None:
        validate_integer("n_estimators", self.n_estimators, 1, MAX_TREES)
        validate_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        validate_choice("splits", self.splits, ALL_SPLIT_RULES)
        AdaBoostOptions(learning_rate=self.learning_rate)


PARAMETER_CLASSES: Mapping[str, Any] = {
    ADABOOST: AdaBoostParameters,
    FOREST: ForestParameters,
    BOOSTING: BoostingParameters,
}
# The parameters that are fields of `Candidate`, because they determine the input of the fit.
INPUT_PARAMETERS = {
    ADABOOST: ("class_weight",),
    FOREST: (),
    BOOSTING: ("class_weight", "max_bins"),
}


@dataclass(frozen=True)
class Candidate:
    name: str  # "forest max_depth=4"
    model: str  # one of MODELS
    parameters: AdaBoostParameters | ForestParameters | BoostingParameters | None = None
    class_weight: str | None = None
    max_bins: int = MAX_BINS


def create_candidates(
    models: Sequence[str] | None,
    settings: Sequence[str] = (),
    *,
    is_regression: bool = False,
    class_weight: str | None = None,
    seed: int = 0,
) -> list[Candidate]:
    """Return a candidate for each model and combination of its `settings`, simplest model first.

    A setting is text such as "forest.max_depth=4,8". If `models` is None, all that apply are used.
    """
    grids = _parse_settings(settings)
    if is_regression and ADABOOST in (*(models or ()), *grids):
        message = "adaboost only classifies, and the target is a regression. Use gradient-boosting."
        raise InputError(message, "set" if ADABOOST in grids else "models")
    if is_regression and (class_weight or any("class_weight" in grid for grid in grids.values())):
        message = "`class_weight` needs classes, and the target is a regression."
        raise InputError(message, "class_weight")
    models = models or [model for model in MODELS if not (is_regression and model == ADABOOST)]
    for model in models:
        validate_choice("models", model, MODELS)
    if unused := [model for model in grids if model not in models]:
        raise InputError(f"{unused[0]} is not among the models: {format_list(models)}", "set")
    if not is_regression and "loss" in grids.get(BOOSTING, {}):
        raise InputError(f"{BOOSTING}.loss applies only to a regression", "set")
    grids = {model: grids.get(model, {}) for model in MODELS if model in models}
    count = sum(math.prod(map(len, grid.values())) for grid in grids.values())
    if count > MAX_CANDIDATES:
        raise InputError(f"{count:,} candidates exceed the limit of {MAX_CANDIDATES}", "set")
    return [
        _create_candidate(model, grid, dict(zip(grid, texts, strict=True)), class_weight, seed)
        for model, grid in grids.items()
        for texts in product(*grid.values())
    ]


def _create_candidate(
    model: str, grid: Grid, texts: dict[str, str], class_weight: str | None, seed: int
) -> Candidate:
    if model == BASELINE:
        return Candidate(BASELINE, BASELINE)
    name = " ".join([model, *(f"{key}={text}" for key, text in texts.items())])
    values = {"class_weight": class_weight} | {key: grid[key][text] for key, text in texts.items()}
    if model != ADABOOST:
        values.setdefault("random_state", seed)
    inputs: dict[str, Any] = {k: values.pop(k) for k in INPUT_PARAMETERS[model] if k in values}
    try:
        validate_choice("class_weight", inputs.get("class_weight"), (None, "balanced"))
        validate_integer("max_bins", inputs.get("max_bins", MAX_BINS), 2, MAX_BINS)
        return Candidate(name, model, PARAMETER_CLASSES[model](**values), **inputs)
    except InputError as error:
        raise InputError(f"{name}: {error}", "set") from None


def _parse_settings(settings: Sequence[str]) -> dict[str, Grid]:
    grids: dict[str, Grid] = {}
    for setting in settings:
        key, _, values = setting.partition("=")
        model, _, name = key.partition(".")
        texts = values.split(",")
        if not (name and all(texts)):
            raise InputError(f"{setting!r} must have the form MODEL.PARAMETER=VALUE,…", "set")
        if model not in PARAMETER_CLASSES:
            models = format_list(list(PARAMETER_CLASSES))
            raise InputError(f"the model in {key!r} must be one of {models}", "set")
        names = [*(f.name for f in fields(PARAMETER_CLASSES[model])), *INPUT_PARAMETERS[model]]
        if name not in names:
            matches = get_close_matches(name, names, n=1, cutoff=0.7)
            hint = f"Did you mean {matches[0]}?" if matches else f"It has {format_list(names)}."
            raise InputError(f"{model} has no parameter {name!r}. {hint}", "set")
        grids.setdefault(model, {}).setdefault(name, {}).update(
            {text: _parse_value(text) for text in texts}
        )
    return grids


def _parse_value(text: str) -> Any:
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return CONSTANTS.get(text.lower(), text)
