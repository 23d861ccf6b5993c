"""Checks of the notes' claims on the Doppler sample, and of the cross-validation of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from algos.arrays import Floats
from algos.combination import Combination, CombinationSpec, Round, SquaredLoss
from algos.combination.line_search import minimize_by_golden_section
from algos.evaluation.cross_validation import CrossValidationResult, Experiment
from algos.evaluation.metrics import compute_rmse
from tui.questions.combine.sample import SAMPLE_X, SAMPLE_Y, SampleFit
from tui.results import Check

TOLERANCE = 1e-9  # absolute, since the sample's values are of order 1
DIFFERENCE_STEP = 1e-3
MAX_REFIT_ROUNDS = 3


def iter_sample_checks(fits: Sequence[SampleFit], learner: str) -> Iterator[Check]:
    adaptive_fits = [fit for fit in fits if fit.rule.adaptive]
    is_least_squares = learner != "network"
    yield _check_gradient(_get_first_and_last_rounds(fits))
    if is_least_squares:
        yield _check_least_squares_fit(_get_first_and_last_rounds(fits), learner)
    yield _check_step_minimizes_loss(_get_first_and_last_rounds(adaptive_fits))
    if is_least_squares:
        yield _check_step_is_one([round_ for fit in adaptive_fits for round_ in fit.rounds])
        yield _check_loss_decrease([round_ for fit in fits for round_ in fit.rounds])


def _get_first_and_last_rounds(fits: Sequence[SampleFit]) -> list[Round]:
    return [fit.rounds[index] for fit in fits for index in (0, -1)]


def _compute_losses(f: Floats) -> Floats:
    return SquaredLoss().compute_loss(SAMPLE_Y, f)


def _check_gradient(rounds: Sequence[Round]) -> Check:
    def compute_error(round_: Round) -> float:
        f = round_.previous_f
        decrease = _compute_losses(f - DIFFERENCE_STEP) - _compute_losses(f + DIFFERENCE_STEP)
        return float(np.abs(decrease / (2 * DIFFERENCE_STEP) - round_.r).max())

    max_error = max(map(compute_error, rounds))
    return Check(
        "gradient",
        "(a) The pseudo-residual y − f is minus the gradient of the loss.",
        max_error <= TOLERANCE,
        f"Central differences agree within {max_error:.1e} in each run's first and last round.",
    )


def _check_least_squares_fit(rounds: Sequence[Round], learner: str) -> Check:
    def compute_error(round_: Round) -> float:
        h = round_.h
        # A tree's design matrix has one indicator column for each leaf.
        design = h[:, None] == np.unique(h) if learner == "tree" else np.vander(SAMPLE_X, 2)
        return float(np.abs(design @ np.linalg.lstsq(design, round_.r)[0] - h).max())

    max_error = max(map(compute_error, rounds))
    regressors = "the tree's leaves" if learner == "tree" else "1 and x"
    return Check(
        "least_squares",
        f"(a) h is the least-squares fit of the residuals on {regressors}.",
        max_error <= TOLERANCE,
        f"numpy.linalg.lstsq agrees within {max_error:.1e} in each run's first and last round.",
    )


def _check_step_minimizes_loss(rounds: Sequence[Round]) -> Check:
    def compute_phi(round_: Round, alpha: float) -> float:
        return float(_compute_losses(round_.previous_f + alpha * round_.h).sum())

    def find_reference_alpha(round_: Round) -> float:
        limit = 10 * (1 + abs(round_.alpha))
        return minimize_by_golden_section(partial(compute_phi, round_), -limit, limit)

    # Compare losses, not step sizes: α is ill-conditioned when h is near 0.
    max_excess = max(
        compute_phi(round_, round_.alpha) - compute_phi(round_, find_reference_alpha(round_))
        for round_ in rounds
    )
    return Check(
        "minimiser",
        "(b) The step Σrh / Σh² minimises the loss along h.",
        max_excess <= TOLERANCE,
        f"Round 1: the formula gives {rounds[0].alpha:.5f} and a golden-section search "
        f"{find_reference_alpha(rounds[0]):.5f}. In the first and last rounds the search gains at "
        f"most {max(max_excess, 0):.1e}.",
    )


def _check_step_is_one(rounds: Sequence[Round]) -> Check:
    # The factor Σh² discounts rounds in which α is a quotient of two rounding errors.
    max_error = max(abs(round_.alpha - 1) * float(round_.h @ round_.h) for round_ in rounds)
    r, h = rounds[0].r, rounds[0].h
    return Check(
        "step_is_one",
        "(b) For a least-squares learner the adaptive step is 1, unless h is 0.",
        max_error <= TOLERANCE,
        f"Round 1: Σrh = {r @ h:.6f} and Σh² = {h @ h:.6f}. "
        f"No adaptive round has |α − 1|·Σh² above {max_error:.1e}.",
    )


def _check_loss_decrease(rounds: Sequence[Round]) -> Check:
    actual, expected = np.empty((2, len(rounds)))
    for index, round_ in enumerate(rounds):
        actual[index] = np.sum(_compute_losses(round_.previous_f) - _compute_losses(round_.f))
        expected[index] = round_.alpha * (2 - round_.alpha) / 2 * (round_.h @ round_.h)
    max_error = float(np.abs(actual - expected).max())
    return Check(
        "fall",
        "(b) A step α lowers the loss by α(2 − α)·Σh²/2, so the training error never rises.",
        max_error <= TOLERANCE and float(actual.min()) >= -TOLERANCE,
        f"Round 1: it fell by {actual[0]:.6f} and the formula gives {expected[0]:.6f}. "
        f"Over {len(rounds):,} rounds they differ by at most {max_error:.1e}.",
    )


def check_no_target_leakage(
    X: Floats, experiment: Experiment[CombinationSpec], result: CrossValidationResult
) -> Check:
    """Refit the first fold with its test targets set to 0, and compare the test RMSE."""
    y, (_, train_mask, test_rows) = experiment.y, experiment.folds.make_fold(0)
    spec = replace(experiment.spec, rounds=min(MAX_REFIT_ROUNDS, experiment.spec.rounds))
    model = Combination.of(spec.iter_rounds(np.where(train_mask, y, 0), train_mask))
    refit_rmse = compute_rmse(y[test_rows], model.predict(X[test_rows]))
    reported_rmse = float(np.sqrt(result.test[0, spec.rounds - 1]))
    return Check(
        "held_out",
        "The targets of held-out rows take no part in the fit that predicts them.",
        abs(refit_rmse - reported_rmse) <= 1e-9 * reported_rmse + 1e-12 * float(np.abs(y).max()),
        f"Fold 1, round {spec.rounds}: test RMSE {reported_rmse:.6g}. Refitted with those targets "
        f"blanked out, and predicting from the features alone: {refit_rmse:.6g}.",
    )
