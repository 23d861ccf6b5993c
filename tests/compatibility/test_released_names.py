"""Every Python name, keyword, flag and table name that the manual of release 0.1.0 gave."""

import inspect
import json
from pkgutil import resolve_name

import numpy as np
import pytest

from tui import cli

CROSS_VALIDATION = "X y sizes k seed folds depth splits workers"
COMBINATION = "n_estimators learning_rate line_search learner max_depth splits init random_state"
# The leading parameters of each callable, in order.
SIGNATURES = {
    "algos:myABoost": "filename B k",
    "algos:myRForest": "filename M k",
    "algos:cross_validate_adaboost": CROSS_VALIDATION,
    "algos:cross_validate_forest": CROSS_VALIDATION.replace("k seed", "k trees seed"),
    "algos.adaboost:fit_adaboost": "X y rounds depth splits",
    "algos.forest:fit_forest": "X y trees features depth splits seed workers",
    "algos.errors:InputError": "message parameter",
    "algos.workers:Threads": "count",
    "algos.cluster:Cluster": "address",
    "algos.tables:Source": "path target drop keep cuts header",
    "algos.tables:load_dataset": "source",
    "algos.tables:boston_path": "",
    "algos.estimators:AdaBoostClassifier": "n_estimators max_depth splits random_state",
    "algos.estimators:RandomForestClassifier": (
        "n_estimators max_depth max_features splits random_state n_jobs"
    ),
    "algos.estimators:GradientCombinationClassifier": COMBINATION,
    "algos.estimators:GradientCombinationRegressor": COMBINATION,
    "algos.combination:combine": "y loss learner rounds rule",
    "algos.combination:prepare_learner": "table kind depth",
    "algos.combination:Combination.of": "rounds",
    "algos.combination:SquaredLoss": "",
    "algos.combination:StepRule": "rate",
    "algos.combination.doppler:doppler_sample": "",
    "algos.blending:Leaderboard": "H scores zero_score decimals",
    "algos.blending:Oracle": "",
    "algos.blending:query_all": "oracle H",
    "algos.convolution:ConvolutionMatrix": "",
    "algos.convolution:convolve": "X K",
    "algos.convolution:vec": "",
    "algos.convexity:find_violation": "",
    "algos.newton:solve": "objective",
    "algos.objectives:find_objective": "",
    "algos.objectives:Objective": "",
    "tui.kinds:Number": "",
    "tui.parameters:parameter": "default kind help",
    "tui.question:Question": "parameters run modules reads_table",
    "tui.question:Context": "",
    "tui.questions:Entry": "name tab origin title",
    "tui.results:Axis": "label",
    "tui.results:Check": "name claim",
    "tui.results:Figure": "name title view x y layers",
    "tui.results:Finding": "name text",
    "tui.results:Line": "label x y",
    "tui.results:Table": "name title view columns rows",
}
OTHER_NAMES = [
    "algos.bound",
    "algos.formulas",
    "algos.reference",
    "algos.newton:BACKTRACKING",
    "algos.workers:Threads.completed",
    "algos.cluster:Cluster.completed",
    "tui.results:Result",
]
# Each question's parameters, which are its flags and JSON keys, and its tables.
QUESTIONS = {
    "adaboost": (
        "rounds folds depth splits seed compare fold_file trace trace_fold",
        "errors50 errors75",
    ),
    "forest": ("features trees folds depth splits seed compare fold_file", "errors50 errors75"),
    "bound": ("rounds depth splits", "rounds"),
    "combine": ("rounds rate learner depth splits folds seed", "mse ranges"),
    "logistic": ("rounds rate round learner depth splits folds seed", "search errors"),
    "blend": (
        "predictions scores zero_score decimals private ridge models choices points seed",
        "weights",
    ),
    "newton": (
        "function start damping tolerance method iterations",
        "iterates methods iterates_1d",
    ),
    "convexity": ("left right formula range", "chords"),
    "convolution": ("input kernel flip seed", "x k z"),
}


@pytest.mark.parametrize(("name", "parameters"), SIGNATURES.items())
def test_released_callable_keeps_its_parameters(name, parameters):
    expected = parameters.split()
    assert list(inspect.signature(resolve_name(name)).parameters)[: len(expected)] == expected


@pytest.mark.parametrize("name", OTHER_NAMES)
def test_released_name_resolves(name):
    assert resolve_name(name) is not None


def test_released_attributes_of_datasets_and_models():
    dataset = resolve_name("algos.tables:load_dataset")(resolve_name("algos.tables:Source")())
    X, y = dataset.X, dataset.problems[0].y
    assert "506 rows" in dataset.description
    model = resolve_name("algos.adaboost:fit_adaboost")(X, y, rounds=3)
    assert len(model.errors) == len(model.alphas) == len(model.trees) == 3
    assert model.trees[0].describe(dataset.feature_names).startswith("LSTAT")
    assert model.importances(13).sum() == pytest.approx(1)
    assert np.mean(model.predict(X) == y) > 0.8
    result = resolve_name("algos:cross_validate_adaboost")(X, y, [1, 2], 3)
    assert result.train.shape == result.test.shape == (3, 2)


def test_released_attributes_of_a_combination_round():
    combination, y = resolve_name("algos.combination"), np.arange(4.0)
    learner = combination.prepare_learner(y[:, None], "tree", depth=2)(None)
    (result,) = combination.combine(y, combination.SquaredLoss(), learner, 1)
    for values in (result.r, result.h, result.f, result.model.predict(y[:, None])):
        assert values.tolist() == y.tolist()
    assert result.alpha == result.search.alpha == 1


@pytest.mark.parametrize("name", QUESTIONS)
def test_question_keeps_its_parameters_and_tables(name, capsys):
    assert cli.run([name, "--format", "json"]) == 0
    output, (parameters, tables) = json.loads(capsys.readouterr().out), QUESTIONS[name]
    assert set(parameters.split()) <= set(output["parameters"])
    assert set(tables.split()) <= {table["name"] for table in output["tables"]}
    assert {"claim", "holds", "evidence"} <= set(output["checks"][0])
