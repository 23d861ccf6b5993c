"""Standard test functions for optimisation, with analytic gradients and Hessians."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
lazy from algos.formulas import Formula  # imports autograd, which is slow


@dataclass(frozen=True)
class Objective:
    """A function f with its derivatives. Each callable takes one argument for each variable.

    `value` must be built from operators and NumPy ufuncs, so that it also accepts arrays and
    `BoundedValue`s.
    """

    name: str
    variables: tuple[str, ...]
    start: tuple[float, ...]  # the default starting point
    value: Callable[..., Any]
    gradient: Callable[..., Sequence[float] | Floats]
    hessian: Callable[..., Sequence[Sequence[float]] | Floats]

    def __post_init__(self) -> None:
        if not isinstance(self.variables, Sequence) or not self.variables:
            message = f"variables must be a non-empty sequence of names; got {self.variables!r}"
            raise InputError(message, "variables")
        for name in "value", "gradient", "hessian":
            if not callable(function := getattr(self, name)):
                raise InputError(f"{name} must be callable; got {function!r}", name)

    def compute_gradient(self, x: Floats) -> Floats:
        """Return ∇f at the point `x`, of shape (len(x),)."""
        return np.array(self.gradient(*x), float)

    def compute_hessian(self, x: Floats) -> Floats:
        """Return the Hessian at the point `x`, of shape (len(x), len(x))."""
        return np.array(self.hessian(*x), float)


SINE = Objective(
    "x²/2 − sin x",
    ("x",),
    start=(0,),
    value=lambda x: x**2 / 2 - np.sin(x),
    gradient=lambda x: [x - np.cos(x)],
    hessian=lambda x: [[1 + np.sin(x)]],
)

ROSENBROCK = Objective(
    "Rosenbrock's function",
    ("x", "y"),
    start=(-1.2, 1),
    value=lambda x, y: 100 * (y - x**2) ** 2 + (1 - x) ** 2,
    gradient=lambda x, y: [-400 * x * (y - x**2) - 2 * (1 - x), 200 * (y - x**2)],
    hessian=lambda x, y: [
        [1200 * x**2 - 400 * y + 2, -400 * x],
        [-400 * x, 200],
    ],
)


def compute_beale_residuals(x: Any, y: Any) -> tuple[Any, Any, Any]:
    """Return r₁, r₂ and r₃. Beale's function is f = Σ rᵢ²."""
    return 1.5 - x + x * y, 2.25 - x + x * y**2, 2.625 - x + x * y**3


def compute_beale_jacobian(x: float, y: float) -> Floats:
    return np.array([[y - 1, x], [y**2 - 1, 2 * x * y], [y**3 - 1, 3 * x * y**2]])


def compute_beale_hessian(x: float, y: float) -> Any:
    """Return H = 2(JᵀJ + Σ rᵢ∇²rᵢ), where J is the Jacobian of the residuals."""
    r1, r2, r3 = compute_beale_residuals(x, y)
    J = compute_beale_jacobian(x, y)
    xy = r1 + 2 * y * r2 + 3 * y**2 * r3
    yy = 2 * x * r2 + 6 * x * y * r3
    return 2 * (J.T @ J + np.array([[0, xy], [xy, yy]], float))


BEALE = Objective(
    "Beale's function",
    ("x", "y"),
    start=(1, 1),
    value=lambda x, y: sum(r**2 for r in compute_beale_residuals(x, y)),
    gradient=lambda x, y: 2 * compute_beale_jacobian(x, y).T @ compute_beale_residuals(x, y),
    hessian=compute_beale_hessian,
)

HIMMELBLAU = Objective(
    "Himmelblau's function",
    ("x", "y"),
    start=(4, 4),
    value=lambda x, y: (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2,
    gradient=lambda x, y: [
        4 * x * (x**2 + y - 11) + 2 * (x + y**2 - 7),
        2 * (x**2 + y - 11) + 4 * y * (x + y**2 - 7),
    ],
    hessian=lambda x, y: [
        [12 * x**2 + 4 * y - 42, 4 * (x + y)],
        [4 * (x + y), 4 * x + 12 * y**2 - 26],
    ],
)

WOOD = Objective(
    "Wood's function",
    ("x1", "x2", "x3", "x4"),
    start=(-3, -1, -3, -1),
    value=lambda a, b, c, d: (
        100 * (b - a**2) ** 2
        + (1 - a) ** 2
        + 90 * (d - c**2) ** 2
        + (1 - c) ** 2
        + 10 * (b + d - 2) ** 2
        + 0.1 * (b - d) ** 2
    ),
    gradient=lambda a, b, c, d: [
        -400 * a * (b - a**2) - 2 * (1 - a),
        200 * (b - a**2) + 20 * (b + d - 2) + 0.2 * (b - d),
        -360 * c * (d - c**2) - 2 * (1 - c),
        180 * (d - c**2) + 20 * (b + d - 2) - 0.2 * (b - d),
    ],
    hessian=lambda a, b, c, d: [
        [1200 * a**2 - 400 * b + 2, -400 * a, 0, 0],
        [-400 * a, 220.2, 0, 19.8],
        [0, 0, 1080 * c**2 - 360 * d + 2, -360 * c],
        [0, 19.8, -360 * c, 200.2],
    ],
)

POWELL = Objective(
    "Powell's singular function",
    ("x1", "x2", "x3", "x4"),
    start=(3, -1, 0, 1),
    value=lambda a, b, c, d: (
        (a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4
    ),
    gradient=lambda a, b, c, d: [
        2 * (a + 10 * b) + 40 * (a - d) ** 3,
        20 * (a + 10 * b) + 4 * (b - 2 * c) ** 3,
        10 * (c - d) - 8 * (b - 2 * c) ** 3,
        -10 * (c - d) - 40 * (a - d) ** 3,
    ],
    hessian=lambda a, b, c, d: [
        [2 + 120 * (a - d) ** 2, 20, 0, -120 * (a - d) ** 2],
        [20, 200 + 12 * (b - 2 * c) ** 2, -24 * (b - 2 * c) ** 2, 0],
        [0, -24 * (b - 2 * c) ** 2, 10 + 48 * (b - 2 * c) ** 2, -10],
        [-120 * (a - d) ** 2, 0, -10, 10 + 120 * (a - d) ** 2],
    ],
)

BUILT_IN_OBJECTIVES = {
    "rosenbrock": ROSENBROCK,
    "beale": BEALE,
    "himmelblau": HIMMELBLAU,
    "wood": WOOD,
    "powell": POWELL,
    "sine": SINE,
}


def find_objective(text: str) -> Objective:
    """Return the built-in objective named `text`, or parse `text` as a formula in x and y."""
    if not isinstance(text, str):
        raise InputError(f"function must be a name or a formula; got {text!r}", "function")
    name = text.strip().lower()
    if name in BUILT_IN_OBJECTIVES:
        return BUILT_IN_OBJECTIVES[name]
    if name.isalpha() and len(name) > 3:
        choices = ", ".join(BUILT_IN_OBJECTIVES)
        raise InputError(f"unknown name {name!r}: give a formula, or one of {choices}", "function")

    formula = Formula(text, ("x", "y"), "function")
    return Objective(
        text.strip(),
        formula.variables,
        start=(1,) * len(formula.variables),
        value=formula.compute_value,
        gradient=formula.compute_gradient,
        hessian=formula.compute_hessian,
    )
