"""One run of a question, and the state machine over a tab's successive runs."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import lru_cache
from types import UnionType
from typing import Any, overload

import numpy as np

from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables import Source
from tui.kinds import Boolean, NumberList
from tui.parameters import get_parameter_specs
from tui.question import Context
from tui.questions import Entry
from tui.results import Display, Figure, Line, Progress, Reading, Result, Steps, ViewItem


@dataclass
class QuestionRun:
    """A question's inputs and the results that it has yielded so far."""

    entry: Entry
    parameters: Any
    context: Context
    results: dict[tuple[type, str], Result] = field(default_factory=dict)

    def run(self) -> Iterator[Result]:
        """Run the question, storing and yielding each result."""
        question = self.entry.load()
        question.validate_task(self.context.source)
        for result in question.run(self.parameters, self.context):
            raise_if_cancelled()
            self.results[type(result), result.name] = result
            yield result

    @overload
    def get_results[T](self, result_type: type[T]) -> list[T]: ...
    @overload
    def get_results(self, result_type: UnionType) -> list[Any]: ...
    def get_results(self, result_type: type | UnionType) -> list[Any]:
        """Return the latest result of each name, in order of first arrival. Thread-safe."""
        return [result for result in list(self.results.values()) if isinstance(result, result_type)]

    def get_dataset_record(self) -> dict[str, Any] | None:
        return next((r.record for r in self.get_results(Reading) if r.record), None)

    @property
    def command(self) -> str:
        """The shell command that reproduces this run."""
        arguments = ["stumpwork", self.entry.name]
        question, source = self.entry.load(), self.context.source
        if source.time is not None and not question.uses_time:
            # The command has no --time, but the default target skips the time column.
            record = self.get_dataset_record()
            source = replace(
                source, time=None, target=record["target"] if record else source.target
            )
        if question.reads_table:
            arguments += format_source_arguments(source)
        for spec in get_parameter_specs(self.parameters):
            value = getattr(self.parameters, spec.name)
            if value == spec.default:
                continue
            if spec.positional:
                arguments.insert(2, _format_path_argument(spec.format(value)))
            elif isinstance(spec.kind, Boolean):
                arguments.append(spec.flag)
            else:
                arguments += [spec.short or spec.flag, spec.format(value)]
        return shlex.join(arguments)


def format_source_arguments(source: Source) -> list[str]:
    """Return the command-line arguments that select `source`."""
    arguments = [] if source.path is None else [_format_path_argument(str(source.path))]
    for name in ("target", "task", "encoding", "group", "time"):
        if (value := getattr(source, name)) is not None:
            arguments += [f"--{name}", value]
    for name in ("drop", "keep", "categorical", "missing"):
        for value in getattr(source, name) or ():
            arguments += [f"--{name}", value]
    if source.missing == ():
        arguments += ["--missing", ""]
    if source.cuts != Source().cuts:
        arguments += ["--cuts", NumberList().format(source.cuts)]
    if source.header is not None:
        arguments.append("--header" if source.header else "--no-header")
    return arguments


def _format_path_argument(path: str) -> str:
    """Prefix `./` to a path that would otherwise parse as a flag."""
    return f"./{path}" if path.startswith("-") else path


@dataclass
class TrackedRun(QuestionRun):
    """A run whose figures also show a curve of the preceding run."""

    retained_lines: dict[str, Line] = field(default_factory=dict)  # keyed by figure name

    def get_view_items(self) -> list[ViewItem]:
        return [
            _add_retained_line(item, self.retained_lines[item.name])
            if isinstance(item, Figure) and item.name in self.retained_lines
            else item
            for item in self.get_results(Display | Steps)
        ]

    def select_retained_lines(self, next_parameters: Any) -> dict[str, Line]:
        """Return the `retained_lines` of a subsequent run with `next_parameters`."""
        if next_parameters == self.parameters:
            return self.retained_lines
        return {
            figure.name: layer
            for figure in self.get_results(Figure)
            for layer in figure.layers
            if isinstance(layer, Line) and layer.label == figure.retained_series
        }


@lru_cache(maxsize=16)  # a pane redraws whenever its item's identity changes
def _add_retained_line(figure: Figure, line: Line) -> Figure:
    current_lines = [layer for layer in figure.layers if isinstance(layer, Line)]
    if any(np.array_equal((other.x, other.y), (line.x, line.y)) for other in current_lines):
        return figure
    retained_line = Line(f"{line.label} before", line.x, line.y, style="muted")
    return replace(figure, layers=(*figure.layers, retained_line))


class RunStatus(StrEnum):
    IDLE = auto()  # no run has been requested for the current table
    LOADING = auto()  # a run is requested, and the question may still be importing
    RUNNING = auto()
    COMPLETED = auto()
    CANCELLED = auto()
    FAILED = auto()


class RunState:
    """Tracks a tab's runs, and decides whose results are displayed.

        IDLE → LOADING → RUNNING → COMPLETED, CANCELLED or FAILED

    `request_run` is valid in any state, and `cancel` and `fail_run` also while LOADING. Only one
    thread may call the methods, while another iterates over `active_run.run()`.
    """

    def __init__(self) -> None:
        self.status = RunStatus.IDLE
        self.error: Exception | None = None
        self.active_run: TrackedRun | None = None
        self.displayed_run: TrackedRun | None = None
        self.completed_run: TrackedRun | None = None  # the most recent one
        self._stale_items: list[ViewItem] = []  # displayed until the active run replaces them
        self._polled_results: list[object] = []

    @property
    def is_busy(self) -> bool:
        return self.status in (RunStatus.LOADING, RunStatus.RUNNING)

    @property
    def displays_completed_run(self) -> bool:
        """Whether the displayed results are complete, and no run is about to replace them."""
        is_complete = self.completed_run is not None and self.displayed_run is self.completed_run
        return is_complete and not self.is_busy

    def request_run(self) -> None:
        """Abandon the active run, if any, but keep displaying its results."""
        self.status, self.active_run = RunStatus.LOADING, None

    def start_run(self, entry: Entry, parameters: Any, context: Context) -> QuestionRun:
        """Return a new active run, which the caller must execute."""
        previous = self.completed_run
        retained_lines = previous.select_retained_lines(parameters) if previous else {}
        self._stale_items, self._polled_results = self.get_view_items(), []
        self.active_run = TrackedRun(entry, parameters, context, retained_lines=retained_lines)
        self.status = RunStatus.RUNNING
        return self.active_run

    def poll_results(self) -> bool:
        """Return whether the active run has yielded anything but progress since the last call."""
        if not (run := self.active_run):
            return False
        results = [result for result in run.get_results(object) if not isinstance(result, Progress)]
        if results == self._polled_results:
            return False
        self._polled_results, self.error = results, None
        if run.get_view_items():
            self.displayed_run = run
        return True

    def complete_run(self) -> None:
        self.displayed_run = self.completed_run = self.active_run
        self._end_run(RunStatus.COMPLETED)

    def cancel(self) -> None:
        """End the active run, and display its partial results if it has any."""
        self.poll_results()
        self._end_run(RunStatus.CANCELLED)

    def fail_run(self, error: Exception) -> None:
        """End the active run. After an `InputError`, display the last completed run again."""
        self.poll_results()
        if isinstance(error, InputError):
            self.displayed_run = self.completed_run or self.displayed_run
        self._end_run(RunStatus.FAILED, error)

    def _end_run(self, status: RunStatus, error: Exception | None = None) -> None:
        self.status, self.error = status, error
        self.active_run, self._stale_items, self._polled_results = None, [], []

    def get_view_items(self) -> list[ViewItem]:
        current_items = self.displayed_run.get_view_items() if self.displayed_run else []
        items = (*self._stale_items, *current_items)
        return list({(type(item), item.name): item for item in items}.values())

    def get_stale_views(self) -> set[str]:
        """Return the displayed views to which the active run has not yet contributed."""
        if not self.active_run:
            return set()
        updated_views = {item.view for item in self.active_run.get_view_items()}
        return {item.view for item in self.get_view_items()} - updated_views

    def get_progress(self) -> Progress:
        if not self.active_run:
            return Progress("loading")
        return (self.active_run.get_results(Progress) or [Progress("running")])[-1]

    def get_dataset_headline(self) -> str | None:
        runs = filter(None, (self.active_run, self.displayed_run))
        headlines = (reading.headline for run in runs for reading in run.get_results(Reading))
        return next(headlines, None)

    def get_accepted_parameters(self, parameters: Any) -> Any:
        """Return `parameters`, or the last completed run's if the question rejected them."""
        if isinstance(self.error, InputError) and self.completed_run:
            return self.completed_run.parameters
        return parameters
