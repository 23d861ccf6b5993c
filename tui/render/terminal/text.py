"""The results of a question run as lines of text for the command line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import batched
from textwrap import wrap

from rich.text import Text

from algos.text import replace_control_characters
from tui.questions import Entry
from tui.render.terminal.plots import PlotStyle, draw_legend, draw_plot
from tui.render.terminal.tables import render_table_lines
from tui.results import Check, Display, Finding, Grid, Listing, Reading, Steps, Table
from tui.runs import QuestionRun

# The Markdown and LaTeX parsers are slow to import.
lazy from tui.render.terminal.notes import render_notes

MAX_CONTENT_WIDTH = 100  # of plots and paragraphs
PLOT_HEIGHT = 18
MIN_PANEL_WIDTH = 38
PANEL_HEIGHT = 9
PANEL_GAP = 2


@dataclass(frozen=True)
class TextRenderer:
    """Lays out results for `width` columns. Each method yields lines to print without wrapping."""

    width: int
    style: PlotStyle

    def render_run(self, run: QuestionRun) -> Iterator[Text]:
        """Render all the results of `run` except its timings, attachments and individual steps."""
        yield from self._render_heading(run.entry)
        for reading in run.get_results(Reading):
            yield from self._wrap_text(reading.text)
        yield from self.render_displays(run.get_results(Display))
        if findings := run.get_results(Finding):
            yield from (Text(), Text("Findings", "bold"))
            for finding in findings:
                yield from self._wrap_text(finding.text, prefix="• ")
        if checks := run.get_results(Check):
            yield from (Text(), Text("Checks", "bold"))
            for check in checks:
                yield from self._render_check(check)
        for steps in run.get_results(Steps):
            if steps.count:
                hint = f"{steps.title}: --step 1 to {steps.count} prints a step."
                yield from (Text(), *self._wrap_text(hint))

    def render_entry_notes(self, entry: Entry) -> Iterator[Text]:
        yield from self._render_heading(entry)
        yield Text()
        yield from render_notes(entry.read_notes(), self.width).split()

    def render_step(self, steps: Steps, step_number: int) -> Iterator[Text]:
        """Render one step. `step_number` is 1-based."""
        step = steps.step(step_number - 1)
        title = f"{steps.title}: step {step_number} of {steps.count}"
        yield from self._wrap_text(title, style="bold")
        yield from _render_preformatted(step.caption)
        yield from self.render_displays(
            _prefix_marked_cells(display) if isinstance(display, Table) else display
            for display in step.displays
        )

    def render_table(self, table: Table, truncate: bool = True) -> Iterator[Text]:
        """Render `table` under its title. With `truncate`, a long table omits its middle rows."""
        yield from self._wrap_text(table.title, style="bold")
        yield from render_table_lines(table, self.width, truncate=truncate)

    def render_displays(self, displays: Iterable[Display]) -> Iterator[Text]:
        """Render each of `displays` after a blank line."""
        for display in displays:
            yield Text()
            match display:
                case Table():
                    yield from self.render_table(display)
                case Listing():
                    yield from self._wrap_text(display.title, style="bold")
                    yield from _render_preformatted(display.text)
                case Grid():
                    yield from self._render_grid(display)
                case _:
                    width = min(self.width, MAX_CONTENT_WIDTH)
                    lines = draw_plot(display, width, PLOT_HEIGHT, self.style).split()
                    yield from (line for line in lines if line.plain.strip())

    def _render_heading(self, entry: Entry) -> Iterator[Text]:
        return self._wrap_text(f"{entry.title} ({entry.origin})", style="bold")

    def _render_check(self, check: Check) -> Iterator[Text]:
        if check.passed:
            yield from self._wrap_text(check.claim, prefix="✓ ")
        else:
            yield from self._wrap_text(f"FAILS: {check.claim}", prefix="✗ ", style="bold red")
        yield from self._wrap_text(check.evidence, prefix="  ", style="dim")

    def _render_grid(self, grid: Grid) -> Iterator[Text]:
        """Render one shared legend, then the panels in as many columns as fit."""
        yield from self._wrap_text(grid.title, style="bold")
        if not grid.panels:
            return
        legend_panel = max(grid.panels, key=lambda panel: len(panel.layers))
        yield from draw_legend(legend_panel, self.width, self.style).split()
        max_column_count = (self.width + PANEL_GAP) // (MIN_PANEL_WIDTH + PANEL_GAP)
        column_count = max(1, min(len(grid.panels), max_column_count))
        panel_width = (self.width + PANEL_GAP) // column_count - PANEL_GAP
        panels = [
            draw_plot(panel, panel_width, PANEL_HEIGHT, self.style, show_legend=False).split()
            for panel in grid.panels
        ]
        for panel_row in batched(panels, column_count, strict=False):
            yield from map(Text(" " * PANEL_GAP).join, zip(*panel_row, strict=True))

    def _wrap_text(self, text: str, prefix: str = "", style: str = "") -> Iterator[Text]:
        """Wrap `text` with `prefix` on the first line and a hanging indent on the others."""
        indent = " " * len(prefix)
        for paragraph_index, paragraph in enumerate(text.splitlines()):
            lines = wrap(
                replace_control_characters(paragraph),
                min(self.width, MAX_CONTENT_WIDTH),
                initial_indent=indent if paragraph_index else prefix,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
            yield from (Text(line, style) for line in lines)


def _prefix_marked_cells(table: Table) -> Table:
    """Prefix the marked cells with "*", so that they are visible in unstyled output too."""
    if not table.marked:
        return table
    rows = [list(row) for row in table.rows]
    for row_index, column_index in table.marked:
        row = rows[row_index]
        row[column_index] = "*" + table.format_cell(row[column_index], column_index)
    return replace(table, rows=list(map(tuple, rows)))


def _render_preformatted(text: str) -> Iterator[Text]:
    return (Text(replace_control_characters(line)) for line in text.expandtabs().splitlines())
