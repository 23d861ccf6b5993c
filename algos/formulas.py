"""Parsing, evaluation and automatic differentiation of user-supplied formulas.

Only the operators, constants and functions listed here are accepted, so a formula cannot run code.
"""

import ast
import re
import threading
import warnings
from collections.abc import Callable
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import autograd
import autograd.numpy as anp
import numpy as np
from simpleeval import SimpleEval

from algos.arrays import Floats
from algos.errors import InputError
from algos.limits import MAX_FORMULA_LENGTH, MAX_MAGNITUDE
from algos.numerics import compute_sigmoid

OPERATORS = {
    ast.Add: anp.add,
    ast.Sub: anp.subtract,
    ast.Mult: anp.multiply,
    ast.Div: anp.divide,
    ast.Pow: anp.power,
    ast.USub: anp.negative,
    ast.UAdd: lambda x: x,
}
CONSTANTS = {"pi": np.pi, "e": np.e}
INVERTIBLE_NAMES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(anp, name) for name in ("sqrt", "exp", "log", "log2", "log10")},
    **{name: getattr(anp, name) for name in INVERTIBLE_NAMES},
    **{"a" + name: getattr(anp, "arc" + name) for name in INVERTIBLE_NAMES},
    **{"arc" + name: getattr(anp, "arc" + name) for name in INVERTIBLE_NAMES},
    "sec": lambda x: 1 / anp.cos(x),
    "csc": lambda x: 1 / anp.sin(x),
    "cot": lambda x: 1 / anp.tan(x),
    "sech": lambda x: 1 / anp.cosh(x),
    "csch": lambda x: 1 / anp.sinh(x),
    "coth": lambda x: 1 / anp.tanh(x),
    "ln": anp.log,
    "abs": anp.fabs,  # the second derivative of `anp.abs` is rounding noise instead of 0
    "sigmoid": compute_sigmoid,
    "min": lambda *values: reduce(anp.minimum, values),
    "max": lambda *values: reduce(anp.maximum, values),
}

NUMBER_PATTERN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?")
NAME_PATTERN = re.compile(r"[a-z_][a-z0-9_]*")
TOKEN_PATTERN = re.compile(rf"{NUMBER_PATTERN.pattern}|{NAME_PATTERN.pattern}|\*\*|\S")
SYMBOLS = ("+", "-", "*", "/", "^", "**", "(", ")", ",")
UNICODE_TO_ASCII = str.maketrans({"−": "-", "×": "*", "·": "*", "π": "pi", "²": "^2", "³": "^3"})
MAX_PARENTHESIS_DEPTH = 100
# Admits the longest possible sum, and keeps evaluation within Python's recursion limit.
MAX_TREE_DEPTH = MAX_FORMULA_LENGTH // 2

# autograd is not thread-safe: all threads share its trace counter.
_autograd_lock = threading.Lock()


class Formula:
    """A parsed formula. Invalid `text` raises an `InputError` for `parameter`.

    `variables` holds those of `allowed_variables` that occur in `text`, or the first of them if
    the formula is constant. Each method takes one coordinate for each of `variables`.
    """

    def __init__(
        self, text: str, allowed_variables: tuple[str, ...], parameter: str | None = None
    ) -> None:
        try:
            tokens = _tokenize_formula(text, allowed_variables)
            self._tree = _parse_tokens(tokens)
        except InputError as error:
            raise InputError(str(error), parameter) from None
        used_variables = tuple(name for name in allowed_variables if name in tokens)
        self._is_constant = not used_variables
        self.variables = used_variables or allowed_variables[:1]

    def compute_value(self, *coordinates: Any) -> Any:
        """Evaluate elementwise. The result has the type and shape of `coordinates`."""
        names = CONSTANTS | dict(zip(self.variables, coordinates, strict=True))
        value = SimpleEval(OPERATORS, FUNCTIONS, names).eval("", self._tree)
        return value + 0 * coordinates[0] if self._is_constant else value

    def compute_gradient(self, *coordinates: float) -> Floats:
        return self._compute_derivative(autograd.grad, coordinates)

    def compute_hessian(self, *coordinates: float) -> Floats:
        return self._compute_derivative(autograd.hessian, coordinates)

    def _compute_derivative(
        self, differentiate: Callable[..., Any], coordinates: tuple[float, ...]
    ) -> Floats:
        with _autograd_lock, warnings.catch_warnings():
            # autograd warns when it differentiates a constant, such as a linear formula's gradient.
            warnings.filterwarnings("ignore", "Output seems independent")
            derivative = differentiate(lambda x: self.compute_value(*x))
            return np.asarray(derivative(np.array(coordinates, float)))


def _tokenize_formula(text: str, variables: tuple[str, ...]) -> list[str]:
    """Split `text` into numbers, known names and SYMBOLS, and reject any other token."""
    if not isinstance(text, str):
        raise InputError(f"the formula must be a string; got {text!r}")
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(
            f"the formula must have at most {MAX_FORMULA_LENGTH} characters; got {len(text):,}"
        )
    tokens: list[str] = TOKEN_PATTERN.findall(text.lower().translate(UNICODE_TO_ASCII))
    if not tokens:
        raise InputError("the formula is empty")
    for token, next_token in pairwise([*tokens, ""]):
        if NUMBER_PATTERN.fullmatch(token):
            if float(token) > MAX_MAGNITUDE:
                raise InputError(f"{token} is above the limit of {MAX_MAGNITUDE:g}")
        elif not NAME_PATTERN.fullmatch(token):
            if token not in SYMBOLS:
                raise InputError(f"invalid character {token!r} in the formula")
        elif token in FUNCTIONS:
            if next_token != "(":
                raise InputError(f"{token} requires parentheses, as in {token}({variables[0]})")
        elif token not in (*variables, *CONSTANTS):
            if next_token == "(":
                raise InputError(
                    f"unknown function {token!r}: use sqrt, exp, log, abs, min, max, sigmoid, "
                    "or a trigonometric or hyperbolic function"
                )
            raise InputError(
                f"unknown name {token!r}: write a formula in {' and '.join(variables)}"
            )
    return tokens


def _parse_tokens(tokens: list[str]) -> ast.expr:
    """Return the validated syntax tree of `tokens`."""
    for left, right in pairwise(tokens):
        ends_operand = left == ")" or left not in (*SYMBOLS, *FUNCTIONS)
        starts_operand = right == "(" or right not in SYMBOLS
        if ends_operand and starts_operand:
            raise InputError(f"an operator is missing: for a product, write {left}*{right}")
    depths = list(accumulate((token == "(") - (token == ")") for token in tokens))
    if min(depths) < 0:
        raise InputError("unbalanced parentheses: unmatched ')'")
    if depths[-1]:
        raise InputError("unbalanced parentheses: unmatched '('")
    if max(depths) > MAX_PARENTHESIS_DEPTH:
        raise InputError(f"parentheses are nested more than {MAX_PARENTHESIS_DEPTH} levels deep")

    # Float literals make 9^9^9 overflow, where Python's integers would exhaust memory.
    source = " ".join(
        repr(float(token)) if NUMBER_PATTERN.fullmatch(token) else token for token in tokens
    )
    try:
        tree = ast.parse(source.replace("^", "**"), mode="eval").body
    except SyntaxError:
        raise InputError("an operand is missing next to an operator or a comma") from None
    _validate_node(tree, depth=1)
    return tree


def _validate_node(node: ast.AST, depth: int) -> None:
    """Reject Python syntax that is not arithmetic, and calls with the wrong argument count."""
    if depth > MAX_TREE_DEPTH:
        raise InputError(f"operations are nested more than {MAX_TREE_DEPTH} levels deep")
    match node:
        case ast.Starred() | ast.keyword() | ast.Tuple(elts=[]):
            raise InputError("an operand is missing next to an operator or between parentheses")
        case ast.Tuple():
            raise InputError("commas only separate a function's arguments; write decimals as 1.5")
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=arguments):
            if len(arguments) < 2:
                raise InputError(f"{name} takes at least 2 arguments; got {len(arguments)}")
        case ast.Call(func=ast.Name(id=name), args=arguments) if len(arguments) != 1:
            raise InputError(f"{name} takes 1 argument; got {len(arguments)}")
    for child in ast.iter_child_nodes(node):
        _validate_node(child, depth + isinstance(child, ast.expr))
