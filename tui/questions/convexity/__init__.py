"""Convexity of squared loss after a sigmoid or a ReLU, of cross-entropy, and of a formula."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from algos import convexity
from algos.convexity import ConvexityAnalysis, Interval, analyze_convexity
from algos.errors import InputError
from tui.kinds import Number, NumberList, Text
from tui.parameters import parameter
from tui.question import Context, Question
from tui.questions.convexity import checks, views
from tui.results import Result
lazy from algos.formulas import Formula  # imports autograd, which is slow


@dataclass(frozen=True)
class Parameters:
    left: float = parameter(-1.0, Number(step=0.25), "One end of your own chord.")
    right: float = parameter(1.0, Number(step=0.25), "The other end of your own chord.")
    formula: str | None = parameter(None, Text("FORMULA"), "A formula in a, to search as well.")
    range: tuple[float, ...] = parameter(
        (-5.0, 5.0), NumberList(), "The lowest and highest a at which the formula is searched."
    )


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    endpoints = parameters.left, parameters.right
    if len(parameters.range) != 2 or parameters.range[0] >= parameters.range[1]:
        raise InputError(
            "range must be two numbers in increasing order, such as -5,5; "
            f"got {NumberList().format(parameters.range)}",
            "range",
        )
    analyses: dict[str, ConvexityAnalysis] = {}  # by the function's display name
    if parameters.formula is not None:
        analysis = _analyze_formula(parameters.formula, parameters.range, endpoints)
        analyses["your formula"] = analysis
        yield views.build_formula_figure(analysis, parameters.formula)
        yield from views.build_formula_findings(analysis)

    terms: dict[str, list[ConvexityAnalysis]] = {}  # for each loss, its terms for y = 0 and y = 1
    for view, title, loss, interval in (
        ("Sigmoid", "Squared loss behind a sigmoid", convexity.compute_sigmoid_loss, (-5, 5)),
        ("ReLU", "Squared loss behind a ReLU", convexity.compute_relu_loss, (-3, 2)),
        (
            "Cross-entropy",
            "Cross-entropy behind a sigmoid",
            convexity.compute_cross_entropy,
            (-5, 5),
        ),
    ):
        terms[view] = [analyze_convexity(partial(loss, y=y), interval, endpoints) for y in (0, 1)]
        yield views.build_loss_grid(terms[view], title, view)
    yield views.build_curvature_figure()

    losses = {f"{view} (y = {y})": pair[y] for view, pair in terms.items() for y in (0, 1)}
    analyses |= losses
    yield views.build_chords_table(analyses)
    yield from views.build_loss_findings(losses)
    yield views.build_user_chord_finding(analyses, endpoints)
    yield checks.check_sigmoid_curvature(terms["Sigmoid"])
    yield checks.check_sigmoid_inflection(terms["Sigmoid"])
    yield checks.check_relu_terms(terms["ReLU"])
    yield checks.check_cross_entropy(terms["Cross-entropy"])
    yield checks.check_sum_violation(terms["Sigmoid"][0])
    yield checks.check_chord_violations(analyses.values())


def _analyze_formula(
    text: str, bounds: tuple[float, ...], endpoints: Interval
) -> ConvexityAnalysis:
    low, high = bounds
    function = Formula(text, ("a",), "formula").compute_value
    analysis = analyze_convexity(function, (low, high), endpoints)
    if analysis.finite_count < 3:  # a violation needs two endpoints and a point between them
        raise InputError(
            f"the formula has fewer than 3 finite values on the range {low:g} to {high:g}", "range"
        )
    return analysis


QUESTION = Question(Parameters, run, (convexity,))
