from dataclasses import replace

import numpy as np
import pytest

from algos.errors import InputError
from algos.numerics import compute_derivative_error
from algos.objectives import BUILT_IN_OBJECTIVES, ROSENBROCK, find_objective

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", BUILT_IN_OBJECTIVES)
def test_analytic_derivatives_match_finite_differences(name):
    objective = BUILT_IN_OBJECTIVES[name]
    for x in np.random.default_rng(0).uniform(-3, 3, (5, len(objective.start))):
        gradient, hessian = objective.compute_gradient(x), objective.compute_hessian(x)
        np.testing.assert_allclose(hessian, hessian.T)
        assert compute_derivative_error(objective.value, x, gradient, 1) < 1e-8
        assert compute_derivative_error(objective.value, x, hessian, 2) < 1e-6


@pytest.mark.parametrize(
    ("text", "message"),
    [("rosenbrok", r"'rosenbrok'.*rosenbrock, beale"), (None, "a name or a formula; got None")],
)
def test_find_objective_rejects_invalid_names(text, message):
    with pytest.raises(InputError, match=message):
        find_objective(text)


@pytest.mark.parametrize(("field", "value"), [("variables", 2), ("hessian", np.eye(2))])
def test_objective_rejects_invalid_fields(field, value):
    with pytest.raises(InputError, match=f"{field} must be"):
        replace(ROSENBROCK, **{field: value})
