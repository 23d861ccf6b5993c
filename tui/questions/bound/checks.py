"""Each equality and inequality of the proof, checked in every round of one run."""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from algos.arrays import Floats
from algos.bound import BoostingHistory
from tui.results import Check

LOG_TOLERANCE = 1e-7  # a difference of logarithms, and so a relative tolerance


def iter_checks(history: BoostingHistory, theta: float) -> Iterator[Check]:
    bounds = history.bounds
    with np.errstate(divide="ignore"):
        log_errors = np.log(history.train_errors)
        log_fractions = np.log([round_.fraction_below_theta for round_ in history.statistics])
    yield _check_loss_identity(history)
    yield _check_upper_bound(
        "product",
        "(a) The training error is at most ∏ 2√(ε(1−ε)).",
        log_errors,
        bounds.log_product_bound,
    )
    yield _check_upper_bound(
        "edges",
        "(a) That product is at most exp(−½Σγₜ²).",
        bounds.log_product_bound,
        bounds.log_edge_bound,
    )
    yield _check_upper_bound(
        "gamma",
        "(a) That in turn is at most exp(−γ²T/2).",
        bounds.log_edge_bound,
        bounds.log_gamma_bound,
    )
    yield _check_zero_error(history)
    yield _check_upper_bound(
        "margins",
        "The share of margins up to θ = γ/2 is at most ∏ √((1−γₜ)^(1−θ)·(1+γₜ)^(1+θ)).",
        log_fractions,
        bounds.compute_log_margin_bound(theta),
    )


def _format_exp(logarithm: float) -> str:
    """Format e^`logarithm`, even where it underflows float64."""
    return f"{Decimal(logarithm).exp():.4g}"


def _check_upper_bound(name: str, claim: str, log_values: Floats, log_bounds: Floats) -> Check:
    """The evidence quotes the first round that violates the bound, or else the last round."""
    passed_mask = log_values <= log_bounds + LOG_TOLERANCE
    index = len(passed_mask) - 1 if passed_mask.all() else int(passed_mask.argmin())
    return Check(
        name,
        claim,
        bool(passed_mask.all()),
        f"True in {passed_mask.sum():,} of {len(passed_mask):,} rounds. Round {index + 1:,}: "
        f"{_format_exp(log_values[index])} against {_format_exp(log_bounds[index])}.",
    )


def _check_loss_identity(history: BoostingHistory) -> Check:
    log_losses = np.array([round_.log_exponential_loss for round_ in history.statistics])
    log_products = history.bounds.log_product_bound
    passed_mask = np.isclose(log_losses, log_products, rtol=0, atol=LOG_TOLERANCE)
    return Check(
        "identity",
        "(a) The mean of exp(−yF) equals the product of the normalisers 2√(ε(1−ε)).",
        bool(passed_mask.all()),
        f"True in {passed_mask.sum():,} of {len(passed_mask):,} rounds. In the last, the trees' "
        f"votes give {_format_exp(log_losses[-1])} and their weighted errors "
        f"{_format_exp(log_products[-1])}.",
    )


def _check_zero_error(history: BoostingHistory) -> Check:
    log_N, T = math.log(history.row_count), history.guaranteed_round
    # An error rate is a multiple of 1/N, so one that is bounded below 1/N is 0.
    bounded_mask = history.bounds.log_product_bound < -log_N - LOG_TOLERANCE
    passed = not history.train_errors[bounded_mask].any()
    if bounded_mask.any():
        evidence = (
            f"The product is below 1/N from round {bounded_mask.argmax() + 1:,}; the largest "
            f"error from then on is {history.train_errors[bounded_mask].max():.3g}."
        )
    else:
        evidence = "The product stays at 1/N or above in this run."
    if T is not None:
        previous_exponent, exponent = (history.bounds.gamma**2 * t / 2 for t in (T - 1, T))
        passed &= previous_exponent - LOG_TOLERANCE <= log_N <= exponent + LOG_TOLERANCE
        evidence += f" At T = {T:,}, γ²T/2 = {exponent:.6g} against ln N = {log_N:.6g}."
    return Check(
        "zero",
        "(b) Once a bound is below 1/N the error is 0, and T > 2 ln N / γ² puts it there.",
        passed,
        evidence,
    )
