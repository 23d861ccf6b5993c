import re
from dataclasses import asdict

import pytest

from algos import estimators
from algos.comparison.candidates import AdaBoostParameters, create_candidates
from algos.errors import InputError


def test_settings_give_a_candidate_for_each_combination():
    settings = ["forest.max_depth=4,None", "forest.max_features=0.5,sqrt", "forest.max_depth=4"]
    baseline, *forests = create_candidates(["forest", "baseline"], settings, seed=7)
    assert (baseline.name, forests[0].name) == ("baseline", "forest max_depth=4 max_features=0.5")
    actual = [(c.parameters.max_depth, c.parameters.max_features) for c in forests]
    assert actual == [(4, 0.5), (4, "sqrt"), (None, 0.5), (None, "sqrt")]
    assert forests[0].parameters.random_state == 7


def test_default_models_of_a_regression_omit_adaboost():
    actual = [candidate.name for candidate in create_candidates(None, is_regression=True)]
    assert actual == ["baseline", "forest", "gradient-boosting"]


def test_adaboost_parameters_have_the_estimator_defaults():
    assert (
        asdict(AdaBoostParameters()).items() <= estimators.AdaBoostClassifier().get_params().items()
    )


@pytest.mark.parametrize(
    ("models", "setting", "is_regression", "expected"),
    [
        (None, "forest.max_dept=3", False, "no parameter 'max_dept'. Did you mean max_depth?"),
        (None, "forest.zzz=3", False, "It has n_estimators"),
        (None, "tree.max_depth=3", False, "must be one of adaboost, forest, gradient-boosting"),
        (None, "forest.max_depth", False, "MODEL.PARAMETER=VALUE"),
        (None, "forest.max_depth=0", False, "forest max_depth=0: max_depth must be"),
        (None, "adaboost.learning_rate=nan", False, "learning_rate must be"),
        (None, "gradient-boosting.max_bins=1", False, "max_bins must be"),
        (None, "gradient-boosting.loss=absolute_error", False, "only to a regression"),
        (None, f"forest.max_depth={','.join(map(str, range(1, 99)))}", False, "101 candidates"),
        (["adaboost"], "forest.max_depth=3", False, "forest is not among the models"),
        (["adaboost", "forest"], "forest.max_depth=3", True, "adaboost only classifies"),
        (None, "forest.class_weight=balanced", True, "needs classes"),
    ],
)
def test_invalid_settings_name_the_cause(models, setting, is_regression, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        create_candidates(models, [setting], is_regression=is_regression)
