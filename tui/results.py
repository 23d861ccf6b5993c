"""The records that a question yields and every front end renders.

A result replaces an earlier one of the same type and `name`; questions stream updates that way.
Results with the same `view` are displayed together. Every string is plain text, never markup,
because it may come from the user's file.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from algos.arrays import Floats, Ints

if TYPE_CHECKING:  # not `lazy`: @dataclass evaluates annotations, which would import Numba
    from algos.table_model import TableModel

type Cell = str | int | float | None


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    limits: tuple[float, float] | None = None  # None uses the range of the data
    categories: tuple[str, ...] = ()  # labels for the positions 0, 1, 2, …


@dataclass(frozen=True, eq=False)
class Line:
    label: str
    x: Floats | Ints
    y: Floats
    error_band: Floats | None = None  # a band from y − error_band to y + error_band
    style: Literal["solid", "dashed", "muted"] = "solid"
    marked: bool = False  # a marker on every point, as for the iterates of a path


@dataclass(frozen=True, eq=False)
class Points:
    label: str
    x: Floats | Ints
    y: Floats
    prominent: bool = False  # highlighted points, as opposed to a scatter plot of the data


@dataclass(frozen=True, eq=False)
class Bars:
    """Vertical bars centred on `x`. Several `Bars` layers form a grouped bar chart."""

    label: str
    x: Floats | Ints
    y: Floats


@dataclass(frozen=True, eq=False)
class Contours:
    label: str
    x: Floats
    y: Floats
    z: Floats  # z[i, j] is the value at (x[j], y[i])
    levels: Floats


@dataclass(frozen=True)
class ReferenceLine:
    """The vertical line x = `at` or the horizontal line y = `at`, according to `axis`."""

    label: str
    axis: Literal["x", "y"]
    at: float


type Layer = Line | Points | Bars | Contours | ReferenceLine


@dataclass(frozen=True, eq=False, kw_only=True)
class ViewItem:
    name: str  # also the stem of its saved file: lower-case letters, digits, _ and -
    title: str
    view: str  # a word or two: a tab lists all its views on one line


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(ViewItem):
    columns: tuple[str, ...]
    rows: Sequence[tuple[Cell, ...]]
    formats: str | tuple[str, ...] = ".4g"  # for floats: one for all columns, or one for each
    summary_rows: int = 0  # the number of trailing aggregate rows, which do not scroll
    marked: frozenset[tuple[int, int]] = frozenset()  # (row, column) of highlighted cells
    preview_rows: int | None = None  # printed text and the report show only about this many
    # Returns the details of the cell at (row, column), or None if it has none. May be slow.
    inspect: Callable[[int, int], Sequence[Display] | None] | None = None
    inspects_rows: bool = False  # whether `inspect` ignores the column

    def format_cell(self, cell: Cell, column: int) -> str:
        """Return the display text of `cell`, using the float format of column `column`."""
        if not isinstance(cell, float):
            return "" if cell is None else str(cell)
        return format(cell, self.formats if isinstance(self.formats, str) else self.formats[column])


@dataclass(frozen=True, eq=False, kw_only=True)
class Figure(ViewItem):
    """Layers on a pair of axes. Points may be NaN, infinite or far outside the limits."""

    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    retained_series: str | None = None  # the label of a line to overlay on the next run's figure


@dataclass(frozen=True, eq=False, kw_only=True)
class Grid(ViewItem):
    """Subplots that share axes and a legend. Saved figures have `columns` panels in a row."""

    panels: tuple[Figure, ...]
    columns: int = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Surface(ViewItem):
    labels: tuple[str, str, str]  # of the three axes
    x: Floats
    y: Floats
    z: Floats  # z[i, j] is the value at (x[j], y[i])
    path: Floats | None = None  # rows of (x, y, z)
    path_label: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern(ViewItem):
    """The sparsity pattern of a matrix, in coordinate format."""

    labels: tuple[str, str]  # of the row axis and the column axis
    shape: tuple[int, int]
    rows: Ints
    columns: Ints
    block: tuple[int, int]  # the shape of one block, for grid lines between blocks
    marked_row: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Listing(ViewItem):
    """Preformatted text for a monospaced font, such as a tree."""

    text: str


# These unions and `Result` are not `type` aliases, which `isinstance` does not accept.
Plot = Figure | Grid | Surface | Pattern
Display = Table | Plot | Listing


@dataclass(frozen=True, eq=False)
class Step:
    caption: str  # the update rule with this step's values substituted: up to 4 lines of 78 columns
    displays: Sequence[Display]


@dataclass(frozen=True, eq=False, kw_only=True)
class Steps(ViewItem):
    """The iterations of an algorithm. Each `Step` is built on demand, off the UI thread."""

    count: int
    step: Callable[[int], Step]  # takes 0 … count − 1


@dataclass(frozen=True)
class Check:
    """A claim from the notes, verified on this run by two independent computations."""

    name: str
    claim: str
    passed: bool
    evidence: str


@dataclass(frozen=True)
class Finding:
    """A sentence or two computed from this run. The first is the run's headline."""

    name: str
    text: str


@dataclass(frozen=True)
class Reading:
    """The description of the loaded dataset: a one-line `headline` and the full `text`."""

    headline: str
    text: str
    name: str = "reading"
    record: dict[str, Any] | None = field(default=None, hash=False)  # the JSON key "dataset"


@dataclass(frozen=True)
class Timing:
    """An elapsed time. It is not reproducible, so standard output and files omit it."""

    name: str
    text: str


@dataclass(frozen=True)
class Attachment:
    """A text file that is saved with the tables and figures, but not displayed."""

    name: str  # the file name, with its extension
    text: str


@dataclass(frozen=True, eq=False)
class ModelFactory:
    """The model that the run recommends. `fit` trains it on all rows, and may be slow."""

    fit: Callable[[], TableModel]
    name: str = "model"


@dataclass(frozen=True)
class Progress:
    text: str  # the current activity, such as "fold 7 of 10"
    done: int = 0
    total: int = 0  # 0 when unknown
    name: str = "progress"


Result = Display | Steps | Check | Finding | Reading | Timing | Attachment | ModelFactory | Progress
