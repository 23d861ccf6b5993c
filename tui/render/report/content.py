"""The report's content as JSON-serializable data for the Typst templates.

No string built here is evaluated as Typst markup, so user-supplied text needs no escaping.
"""

import html
import inspect
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it.tree import SyntaxTreeNode

from algos.runtime.cancellation import raise_if_cancelled
from algos.text import replace_control_characters
from tui.commands.flags import replace_references_with_flags
from tui.commands.question import create_question_command
from tui.parameters import get_parameter_specs
from tui.questions import SHEETS
from tui.render.figures import render_plot
from tui.render.markdown import parse_notes
from tui.results import Cell, Check, Display, Finding, Grid, Listing, Reading, Table
from tui.runs import QuestionRun

type JsonObject = dict[str, Any]

MAX_LISTING_LINES = 300
MAX_TABLE_COLUMNS = 104  # 100 classes or ensemble sizes, plus label columns
MAX_TABLE_ROWS = 1000
MAX_TABLE_CELLS = 12_000
MAX_CELL_LENGTH = 300
MIN_TAIL_ROWS = 5  # kept at the end of a truncated table
DECIMAL_NUMBER = re.compile(r"−?\d+(\.\d+)?")


def build_title_page(runs: Sequence[QuestionRun]) -> JsonObject:
    checks = [check for run in runs for check in run.get_results(Check)]
    origins = " ".join(run.entry.origin for run in runs)
    return {
        "version": metadata.version("stumpwork"),
        "sheets": {code: title for code, title in SHEETS.items() if code in origins},
        "check_count": len(checks),
        "failed_count": sum(not check.passed for check in checks),
    }


def build_chapter(run: QuestionRun) -> JsonObject:
    notes = run.entry.read_notes()
    command = create_question_command(run.entry)
    # Full-page displays go last, so that the smaller ones can share pages.
    displays = sorted(run.get_results(Display), key=_is_full_page)
    return {
        "title": run.entry.title,
        "origin": run.entry.origin,
        "notes": _serialize_markdown(parse_notes(notes)),
        "command": _format_text(run.command),
        "parameters": [
            {
                "flag": "FILE" if spec.positional else spec.short or spec.flag,
                "value": _format_text(spec.format(getattr(run.parameters, spec.name))),
                "help": spec.help,
            }
            for spec in get_parameter_specs(run.parameters)
        ],
        # The dataset description refers to parameters by the flags of the chapter's command.
        "readings": [
            _format_text(replace_references_with_flags(reading.text, command))
            for reading in run.get_results(Reading)
        ],
        "findings": [_format_text(finding.text) for finding in run.get_results(Finding)],
        "displays": [
            {"view": _get_cited_view(display, notes), **_serialize_display(display)}
            for display in displays
        ],
        "checks": [
            {
                "claim": _format_text(check.claim),
                "passed": bool(check.passed),
                "evidence": _format_text(check.evidence),
            }
            for check in run.get_results(Check)
        ],
    }


def build_appendix(runs: Sequence[QuestionRun]) -> list[JsonObject]:
    """Return the installed source files of the questions' algorithms, without duplicates."""
    sources = {}
    for module in (module for run in runs for module in run.entry.load().modules):
        module_path, is_package = Path(inspect.getfile(module)), hasattr(module, "__path__")
        root = module_path.parents[module.__name__.count(".") + is_package]
        for path in sorted(module_path.parent.rglob("*.py")) if is_package else [module_path]:
            sources[path.relative_to(root).as_posix()] = path.read_text(encoding="utf-8").rstrip()
    return [{"name": name, "text": text} for name, text in sources.items() if text]


def _format_text(text: str) -> str:
    """Keep the line breaks of `text`, expand its tabs and replace other control characters."""
    lines = re.split(r"\r?\n", text.expandtabs(4))
    return "\n".join(replace_control_characters(line, "\ufffd") for line in lines)


def _is_full_page(display: Display) -> bool:
    return isinstance(display, Grid) and len(display.panels) > 3 * display.columns


def _get_cited_view(display: Display, notes: str) -> str | None:
    """Return `display.view` if `notes` mention it in bold, so that the caption can name it."""
    return display.view if re.search(rf"\*\*{re.escape(display.view)}\.?\*\*", notes) else None


def _serialize_display(display: Display) -> JsonObject:
    raise_if_cancelled()
    title = _format_text(display.title)
    if isinstance(display, Table):
        return {"type": "table", "title": title, **_serialize_table(display)}
    if isinstance(display, Listing):
        lines = _format_text(display.text).splitlines()
        if (omitted_count := len(lines) - MAX_LISTING_LINES) > 0:
            lines[MAX_LISTING_LINES:] = [f"… and {omitted_count:,} more lines; --save has all."]
        return {"type": "listing", "title": title, "text": "\n".join(lines)}
    svg = render_plot(display, "svg", show_title=False).decode()
    return {"type": "plot", "title": title, "svg": svg}


def _serialize_table(table: Table) -> JsonObject:
    """Format the cells for `tables.typ`, omitting the rows and columns that exceed the limits."""
    column_count, row_count = len(table.columns), len(table.rows)
    column_indices = range(min(column_count, MAX_TABLE_COLUMNS))
    max_rows = min(
        table.preview_rows or MAX_TABLE_ROWS, MAX_TABLE_CELLS // max(1, len(column_indices))
    )
    row_indices: list[int | None] = list(range(min(row_count, max_rows)))  # None is the ellipsis
    omissions = []
    if row_count > max_rows:
        # The last rows hold the final result or the summary, so omit rows before them.
        tail_count = min(max(table.summary_rows, MIN_TAIL_ROWS), max_rows // 2)
        row_indices[max_rows - tail_count :] = [None, *range(row_count - tail_count, row_count)]
        omissions.append(f"{row_count - max_rows:,} of its {row_count:,} rows")
    if column_count > MAX_TABLE_COLUMNS:
        omitted_count = column_count - MAX_TABLE_COLUMNS
        omissions.append(f"the last {omitted_count:,} of its {column_count:,} columns")

    kept_rows = [table.rows[index] for index in row_indices if index is not None]
    columns = [[row[index] for row in kept_rows] for index in column_indices]
    formatted_columns = [
        _align_decimal_points([_format_cell(table, cell, index) for cell in column])
        for index, column in enumerate(columns)
    ]
    rows = list(zip(*formatted_columns, strict=True))
    if None in row_indices:
        rows.insert(row_indices.index(None), ("⋮",) * len(columns))
    has_text = [any(isinstance(cell, str) for cell in column) for column in columns[:2]]
    return {
        "header": [_truncate_cell(name) for name in table.columns[:MAX_TABLE_COLUMNS]],
        "rows": rows,
        "is_numeric": [any(isinstance(cell, int | float) for cell in column) for column in columns],
        # The leading columns that identify a row. Each part of a split table repeats them.
        "key_column_count": 2 if has_text == [True, True] else 1,
        "summary_row_count": table.summary_rows,
        "marked_cells": [
            [row_indices.index(row), column] for row, column in table.marked if row in row_indices
        ],
        "omissions": " and ".join(omissions),
    }


def _format_cell(table: Table, cell: Cell, column_index: int) -> str:
    text = table.format_cell(cell, column_index)
    if isinstance(cell, str):
        return _truncate_cell(text)
    return text.replace("-", "−").replace("inf", "∞")


def _truncate_cell(text: str) -> str:
    return _format_text(text if len(text) <= MAX_CELL_LENGTH else text[:MAX_CELL_LENGTH] + "…")


def _align_decimal_points(column: list[str]) -> list[str]:
    """If every cell is a decimal number, right-pad the cells so that their points align."""
    if not all(map(DECIMAL_NUMBER.fullmatch, column)):
        return column
    fraction_lengths = [len(text) - text.index(".") if "." in text else 0 for text in column]
    # Spaces as wide as a decimal point and as a digit.
    padding = "\N{PUNCTUATION SPACE}" + "\N{FIGURE SPACE}" * MAX_CELL_LENGTH
    max_length = max(fraction_lengths, default=0)
    return [
        text + padding[length:max_length]
        for text, length in zip(column, fraction_lengths, strict=True)
    ]


def _serialize_markdown(node: SyntaxTreeNode) -> JsonObject:
    """Convert a Markdown syntax tree for `notes.typ`, with each formula as a MathML tree."""
    if node.type in ("math_inline", "math_block"):
        mathml = convert_to_element(node.content.strip())
        return {"type": node.type, "mathml": _serialize_mathml(mathml)}
    children = [_serialize_markdown(child) for child in node.children]
    if node.is_root:
        return {"type": "root", "children": children}
    return {
        "type": node.type,
        "tag": node.tag,
        "text": node.content,
        "start": node.attrs.get("start", 1),
        "children": children,
    }


def _serialize_mathml(element: Element) -> JsonObject:
    # latex2mathml passes unknown commands through as text. Of those, only \arg is supported.
    text = html.unescape(element.text or "").replace(r"\arg", "arg")
    if "\\" in text or text == "&":
        raise ValueError(f"unsupported LaTeX token in the notes: {text}")
    children = [_serialize_mathml(child) for child in element]
    return {**element.attrib, "tag": element.tag, "text": text, "children": children}
