"""Unconstrained minimisation by Newton's method and related line-search methods."""

from algos.newton.solver import (
    BACKTRACKING,
    GRADIENT_DESCENT,
    NEWTON,
    DescentMethod,
    FailureReason,
    OptimizationResult,
    SolverIterate,
    make_damped_newton,
    solve,
)
from algos.newton.stationary import PointType

__all__ = [
    "BACKTRACKING",
    "GRADIENT_DESCENT",
    "NEWTON",
    "DescentMethod",
    "FailureReason",
    "OptimizationResult",
    "PointType",
    "SolverIterate",
    "make_damped_newton",
    "solve",
]
