"""Intervals and paired tests for scores that were measured on several folds.

Folds share training rows, so their scores are correlated. Nadeau and Bengio (2003) correct for that
by replacing the variance of the mean of J scores, s²/J, with s²·(1/J + n_test/n_train). `overlap`
is that ratio of sizes, and is 0 for independent scores. NaN scores are ignored.
"""

import math

import numpy as np
lazy from scipy.special import stdtr, stdtrit

from algos.arrays import Floats

SIGNIFICANCE_LEVEL = 0.05


def compute_defined_mean(scores: Floats, axis: int = 0) -> Floats:
    """Like `np.nanmean`, but without a warning if all values are NaN."""
    counts = np.count_nonzero(~np.isnan(scores), axis=axis)
    return np.asarray(np.nansum(scores, axis=axis) / np.where(counts, counts, np.nan))


def compute_margin(scores: Floats, overlap: float) -> float:
    """Return half the width of the 95% interval of the mean, or NaN for fewer than 2 scores."""
    scores = scores[~np.isnan(scores)]
    if len(scores) < 2:
        return math.nan
    quantile = float(stdtrit(len(scores) - 1, 1 - SIGNIFICANCE_LEVEL / 2))
    return quantile * _compute_standard_error(scores, overlap)


def compute_p_value(scores: Floats, other_scores: Floats, overlap: float) -> float:
    """Return the two-sided p-value of the hypothesis that the paired scores have equal means."""
    differences = scores - other_scores
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return math.nan
    mean, standard_error = abs(differences.mean()), _compute_standard_error(differences, overlap)
    if not standard_error:
        return float(mean == 0)
    return float(2 * stdtr(len(differences) - 1, -mean / standard_error))


def compute_pseudo_values(scores: Floats, partial_scores: Floats) -> Floats:
    """Return the jackknife's pseudo-values, which act as independent scores with mean `scores`.

    `partial_scores[block]` are the scores without one of several equally large blocks of rows.
    """
    deviations = compute_defined_mean(partial_scores) - partial_scores
    return np.asarray(scores + (len(partial_scores) - 1) * deviations)


def _compute_standard_error(scores: Floats, overlap: float) -> float:
    return float(scores.std(ddof=1)) * math.sqrt(1 / len(scores) + overlap)
