import numpy as np
import pytest

from algos.blending.demonstration import make_search_instance
from algos.blending.oracle import (
    Oracle,
    recover_targets,
    search_by_brute_force,
    search_by_coordinate,
)
from algos.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(("n", "T"), [(1, 2), (5, 3), (3, 7)])
def test_searches_recover_targets_within_their_query_bounds(n, T):
    instance = make_search_instance(n, T, seed=n)
    brute_force, coordinate, unit_vectors = (Oracle(instance.y) for _ in range(3))
    assert np.array_equal(search_by_brute_force(brute_force, instance.H), instance.y)
    assert np.array_equal(search_by_coordinate(coordinate, instance.H), instance.y)
    assert recover_targets(unit_vectors, n) == pytest.approx(instance.y)
    assert brute_force.queries <= T**n
    assert (coordinate.queries, unit_vectors.queries) == (n * (T - 1) + 1, n)


def test_brute_force_attains_its_bound_in_the_worst_case():
    oracle = Oracle(np.full(4, 2.0))
    search_by_brute_force(oracle, np.tile([0.0, 1, 2], (4, 1)))
    assert oracle.queries == 3**4


@pytest.mark.parametrize(("n", "message"), [(4, "no blend has rMSE 0"), (20, "limit of 1,000,000")])
def test_brute_force_rejects_infeasible_and_oversized_instances(n, message):
    with pytest.raises(InputError, match=message):
        search_by_brute_force(Oracle(np.ones(n)), np.zeros((n, 2)))


@pytest.mark.parametrize(
    ("y", "decimals", "parameter"),
    [([], None, "y"), ([1, np.nan], None, "y"), ([1], -1, "decimals"), ([1], 0.5, "decimals")],
)
def test_oracle_rejects_invalid_arguments(y, decimals, parameter):
    with pytest.raises(InputError, match=f"{parameter} must"):
        Oracle(y, decimals)
