import distributed
import numpy as np

from algos.cluster import Cluster
from tests.support.comparisons import make_coin_flip_columns, run_comparison, write_columns


def test_cluster_gives_the_scores_and_models_of_threads(tmp_path):
    path = write_columns(tmp_path / "t.csv", **make_coin_flip_columns(60, 0))
    settings = ["forest.n_estimators=5", "gradient-boosting.max_iter=5"]
    expected, expected_selection = run_comparison(path, None, settings, folds=2)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **options) as local,
        Cluster(local.scheduler_address) as cluster,
    ):
        actual, selection = run_comparison(path, None, settings, folds=2, workers=cluster)
    assert selection.method == "nested"
    np.testing.assert_array_equal(actual.scores, expected.scores)
    np.testing.assert_array_equal(selection.expected.values, expected_selection.expected.values)
    X = actual.data.plan.X
    np.testing.assert_array_equal(*(c.get_predictor(2, 1).predict(X) for c in (actual, expected)))
