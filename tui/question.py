"""The interface between questions and front ends."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from types import ModuleType

from algos.errors import InputError
from algos.tables import Source
from algos.text import format_count
from algos.workers import Threads, Workers
from tui.results import Reading, Result
lazy from algos.tables import Dataset, load_dataset

QUESTIONS_BY_TASK = frozendict(
    classification="compare, adaboost, forest or logistic", regression="compare or combine"
)


@dataclass(frozen=True)
class Context:
    """The data source and the workers, which all questions share."""

    source: Source = field(default_factory=Source)
    workers: Workers = field(default_factory=Threads)

    def dataset(self) -> Dataset:
        return load_dataset(self.source)


@dataclass(frozen=True)
class Question[Parameters]:
    """The definition that each question's module exports as `QUESTION`."""

    parameters: type[Parameters]
    run: Callable[[Parameters, Context], Iterator[Result]]
    modules: tuple[ModuleType, ...]  # the source to list in the report's appendix
    reads_table: bool = False
    task: str | None = None  # the only value of `Source.task` that it accepts; None accepts both
    uses_time: bool = False  # whether its folds follow `Source.time`

    def supports(self, source: Source) -> bool:
        return self.task is None or source.task in (None, self.task)

    def validate_task(self, source: Source) -> None:
        if source.task and not self.supports(source):
            cause = f"This question does {self.task} only, not `task={source.task}`."
            raise InputError(f"{cause} Use {QUESTIONS_BY_TASK[source.task]}.", "task")


def make_reading(
    dataset: Dataset,
    target_summary: str,
    task: str | None = None,
    *,
    binary: bool = False,
    notes: Iterable[str] = (),
) -> Reading:
    """Return the result that describes `dataset`, with its shape in the headline.

    `task` and `binary` are as in `Dataset.describe`, and the sentences of `notes` follow its text.
    """
    row_count, feature_count = dataset.X.shape
    shape = f"{format_count(row_count, 'row')} · {format_count(feature_count, 'feature')}"
    return Reading(
        f"{dataset.name} · {shape} · {target_summary}",
        " ".join([dataset.describe(task, binary=binary), *notes]),
        record=dataset.to_record(task, binary=binary),
    )
