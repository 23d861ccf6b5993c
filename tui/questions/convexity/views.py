"""The figures, table and findings of the convexity question."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from algos.convexity import (
    GRID_SIZE,
    Chord,
    ConvexityAnalysis,
    Interval,
    compute_cross_entropy_curvature,
    compute_sigmoid_loss_curvature,
)
from tui.results import Axis, Figure, Finding, Grid, Layer, Line, Points, ReferenceLine, Table

CURVE_POINT_COUNT = 401


def build_formula_figure(analysis: ConvexityAnalysis, formula: str) -> Figure:
    label = " ".join(formula.split())
    label = label if len(label) <= 40 else label[:39] + "…"
    return _build_chord_figure(analysis, "formula", label, "Formula", "formula", analysis.interval)


def build_loss_grid(terms: list[ConvexityAnalysis], title: str, view: str) -> Grid:
    """Return one panel for each label y, over both the searched interval and the user's chord."""
    name, (low, high), chord = view.lower(), terms[0].interval, terms[0].user_chord
    limits = min(low, chord.left), max(high, chord.right)
    panels = tuple(
        _build_chord_figure(term, f"{name}_{y}", f"y = {y}", view, "loss", limits)
        for y, term in enumerate(terms)
    )
    return Grid(name=name, title=title, view=view, panels=panels)


@np.errstate(all="ignore")
def _build_chord_figure(
    analysis: ConvexityAnalysis, name: str, label: str, view: str, quantity: str, limits: Interval
) -> Figure:
    f, user_chord = analysis.function, analysis.user_chord
    a = np.linspace(*limits, CURVE_POINT_COUNT)
    endpoints = np.array([user_chord.left, user_chord.right])
    layers: list[Layer] = [
        Line(quantity, a, f(a)),
        Line("your chord", endpoints, f(endpoints), marked=True),
    ]
    if violation := analysis.violation:
        endpoints = np.array([violation.left, violation.right])
        x, y = np.array([violation.at]), np.array([violation.value])
        layers.append(Line("found chord", endpoints, f(endpoints)))
        layers.append(Points("its violation", x, y, prominent=True))
    return Figure(
        name=name,
        title=f"{label}: {_describe_excess(user_chord)}",
        view=view,
        x=Axis("a", limits=limits),
        y=Axis(quantity),
        layers=tuple(layers),
    )


def _describe_excess(chord: Chord) -> str:
    if chord.violated:
        return f"above your chord by {chord.excess:.3g}"
    if not math.isfinite(chord.excess):
        return "undefined at a point of your chord"
    if chord.excess > -1e-12 * max(1, abs(chord.height)):
        return "never above your chord"
    return f"under your chord by {-chord.excess:.3g}"


def build_curvature_figure() -> Figure:
    a = np.linspace(-5, 5, CURVE_POINT_COUNT)
    return Figure(
        name="curvature",
        title="Second derivatives: a convex loss never dips below zero",
        view="Curvature",
        x=Axis("a"),
        y=Axis("ℓ″(a)"),
        layers=(
            Line("sigmoid, y = 0", a, compute_sigmoid_loss_curvature(a, 0)),
            Line("sigmoid, y = 1", a, compute_sigmoid_loss_curvature(a, 1)),
            Line("cross-entropy", a, compute_cross_entropy_curvature(a, 0)),
            ReferenceLine("zero", "y", 0),
            ReferenceLine("ln 2", "x", math.log(2)),
        ),
    )


def build_chords_table(analyses: Mapping[str, ConvexityAnalysis]) -> Table:
    chords = {
        (name, source): chord
        for name, analysis in analyses.items()
        for source, chord in (("found", analysis.violation), ("yours", analysis.user_chord))
        if chord and np.isfinite(chord.excess)
    }
    return Table(
        name="chords",
        title="Chords, and the curve's excess over each at the point a",
        view="Chords",
        columns=("function", "chord", "left", "right", "a", "excess", "violation"),
        rows=[
            (
                *key,
                chord.left,
                chord.right,
                chord.at,
                chord.excess,
                "yes" if chord.violated else "no",
            )
            for key, chord in chords.items()
        ],
        marked=frozenset((row, 5) for row, chord in enumerate(chords.values()) if chord.violated),
    )


def build_formula_findings(analysis: ConvexityAnalysis) -> Iterator[Finding]:
    low, high = analysis.interval
    chord = analysis.violation or analysis.user_chord
    if chord.violated:
        summary = f"Your formula is not convex: see a = {chord.at + 0.0:.4g}."
        if not analysis.violation:
            summary += (
                f" Your own chord shows it; the search from {low:g} to {high:g} found nothing."
            )
        detail = (
            f"There it is {chord.value + 0.0:.6g}, which is {chord.excess:.3g} above the chord "
            f"from {chord.left:.4g} to {chord.right:.4g}."
        )
    else:
        summary = f"No violation found from {low:g} to {high:g}. That is not a proof."
        detail = (
            f"Only chords between {GRID_SIZE:,} evenly spaced points were tried, "
            "and gaps that rounding could explain were ignored."
        )
    if non_finite_count := GRID_SIZE - analysis.finite_count:
        detail += (
            f" The formula has no finite value at {non_finite_count:,} of the points searched."
        )
    yield Finding("formula", summary)
    yield Finding("formula_detail", detail)


def build_loss_findings(losses: Mapping[str, ConvexityAnalysis]) -> Iterator[Finding]:
    nonconvex = ", ".join(name for name, loss in losses.items() if loss.violation)
    yield Finding("verdict", f"Not convex: {nonconvex}." if nonconvex else "No violation found.")
    if unrefuted := ", ".join(name for name, loss in losses.items() if not loss.violation):
        text = f"The search found no violation for {unrefuted}. The proofs are in the notes."
        yield Finding("unbroken", text)


def build_user_chord_finding(
    analyses: Mapping[str, ConvexityAnalysis], endpoints: tuple[float, float]
) -> Finding:
    left, right = sorted(endpoints)
    violations = ", ".join(
        f"{name} by {analysis.user_chord.excess:.3g}"
        for name, analysis in analyses.items()
        if analysis.user_chord.violated
    )
    curves = f"the curve for {violations}" if violations else "none of the curves"
    return Finding("own_chord", f"Your chord from {left:g} to {right:g} passes under {curves}.")
