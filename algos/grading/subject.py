"""Calling one function of a submission: its input format, and where its output has the errors."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from algos.arrays import Floats
from algos.grading import probes
from algos.grading.extraction import Locator, Observation, Unit, create_locator, parse_observation
from algos.grading.probes import BOSTON_COLUMNS, Probe
from algos.grading.process import CallError, Reply, SubmissionProcess

FOLD_COUNT = 2  # of every probe that is not leave-one-out: a forest grows 200 trees for each fold
CALIBRATION_MARGIN = 0.002  # stratified folds may have 49 and 51 rows
FORMAT_ERROR = re.compile(
    r"could not convert|KeyError|not iterable|has no len|'(list|int|str)'|invalid literal"
    r"|not found in axis|IndexError|dtype|StopIteration"
)
ODD_ROW_COUNT = 23
ODD_PROBE_COUNT = 6


class UnexplainedError(Exception):
    """The results fit no known variant."""

    def __init__(self, evidence: str, probe: Probe) -> None:
        super().__init__(evidence)
        self.probe = probe


@dataclass
class Diagnosis:
    """What is known so far. A later failure does not retract it."""

    conventions: list[str] = field(default_factory=list)
    mistakes: dict[str, str] = field(default_factory=dict)  # the evidence for each name
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class InputFormat:
    header: str | None = BOSTON_COLUMNS
    delimiter: str = ","
    takes_list: bool = False  # B or M is passed as a list of one number
    negative_label: int | None = None  # for an estimator

    def list_conventions(self) -> list[str]:
        flags = {
            "no-header": self.header is None,
            "whitespace-delimited": self.delimiter != ",",
            "signed-labels": self.negative_label == -1,
        }
        return [name for name, applies in flags.items() if applies]


# A header comes first: code that expects one would silently lose a row of a file without it.
FUNCTION_FORMATS = tuple(
    InputFormat(header, delimiter, takes_list)
    for delimiter, header, takes_list in product(
        (",", " ", "\t"),
        (
            BOSTON_COLUMNS,
            BOSTON_COLUMNS.lower(),
            None,
            BOSTON_COLUMNS.replace("MEDV", "target"),
            BOSTON_COLUMNS.replace("MEDV", "PRICE"),
        ),
        (False, True),
    )
)
ESTIMATOR_FORMATS = (InputFormat(negative_label=0), InputFormat(negative_label=-1))


class Subject:
    """A loaded function. `symbol` is the name of its second parameter, B or M."""

    def __init__(self, process: SubmissionProcess, symbol: str, is_estimator: bool) -> None:
        self.process, self.symbol, self.is_estimator = process, symbol, is_estimator
        self.format = InputFormat()
        self.unit = Unit.FRACTION
        self.mentions_training_error = False
        self._locators: dict[int, list[Locator]] = {}  # for each size, one for each problem

    def format_table(self, probe: Probe) -> str:
        return probe.format_table(self.format.header, self.format.delimiter)

    def call(self, probe: Probe, size: int, fold_count: int, **options: Any) -> Reply:
        arguments: list[Any] = [[size] if self.format.takes_list else size, fold_count]
        arguments += [self.format.negative_label] if self.is_estimator else []
        table = self.format_table(probe)
        return self.process.request("call", table=table, arguments=arguments, **options)

    def observe(self, probe: Probe, size: int, fold_count: int) -> Observation:
        try:
            reply = self.call(probe, size, fold_count)
        except CallError as error:
            raise CallError(f"{self.describe_call(probe, size, fold_count)}: {error}") from None
        return parse_observation("" if self.is_estimator else reply.output, reply.values)

    def describe_call(self, probe: Probe, size: int, fold_count: int) -> str:
        return f"On {len(probe.ranks):,} rows with {self.symbol} = {size} and k = {fold_count}"

    def calibrate(self, size: int) -> None:
        """Find a format with which the function reports the errors that all variants share."""
        errors: list[CallError] = []
        accepted: list[tuple[object, InputFormat]] = []
        formats = ESTIMATOR_FORMATS if self.is_estimator else FUNCTION_FORMATS
        for self.format in formats:
            # A format that ran is not tried again with other column names or with a list.
            kind = (self.format.header is None, self.format.delimiter, self.format.negative_label)
            if any(kind == other_kind for other_kind, _ in accepted):
                continue
            try:
                if self._locate_errors(size, seed=0):
                    return
                accepted.append((kind, self.format))
            except CallError as error:
                errors.append(error)
        if not accepted:
            raise min(errors, key=lambda error: bool(FORMAT_ERROR.search(str(error))))
        for _, self.format in accepted:  # an unlucky fold can hide a cluster
            if self._locate_errors(size, seed=1):
                return
        self.format = accepted[0][1]
        raise self._describe_calibration_failure(size)

    def _locate_errors(self, size: int, seed: int) -> bool:
        observations: list[Observation] = []
        for index in range(len(probes.CALIBRATION_ERROR_COUNTS)):
            probe = probes.make_calibration_probe(index).shuffle(10 * seed + index)
            observations.append(self.observe(probe, size, FOLD_COUNT))
            locators = _create_locators(observations)
            if locators is None:
                return False
        assert locators is not None
        self._locators[size], self.unit = locators, locators[0].unit
        self.mentions_training_error = observations[0].mentions_training_error
        return True

    def _describe_calibration_failure(self, size: int) -> UnexplainedError:
        probe = probes.make_calibration_probe(0).shuffle(0)
        low, high = sorted(c / len(probe.ranks) for c in probes.CALIBRATION_ERROR_COUNTS[0])
        return UnexplainedError(
            f"{self.describe_call(probe, size, FOLD_COUNT)}, any tree gives mean errors of "
            f"{high:g} for Boston50 and {low:g} for Boston75. These were not both printed or "
            "returned, with two decimals or more, on this table and three like it.",
            probe,
        )

    def measure_errors(self, probe: Probe, size: int) -> list[Floats]:
        """Return each problem's mean errors with `FOLD_COUNT` folds, as `Locator.read` does."""
        observation = self.observe(probe, size, FOLD_COUNT)
        base_size = next(iter(self._locators))
        results = [
            locator.read(observation)
            for locator in self._locators.get(size) or self._locators[base_size]
        ]
        if any(rows is None for rows in results) and size not in self._locators:
            # The layout depends on the size: the function reports every size up to it.
            self._locate_errors(size, seed=0)
            results = [locator.read(observation) for locator in self._locators.get(size, [])]
        found = [rows for rows in results if rows is not None]
        if len(found) < len(probes.PROBLEM_NAMES):
            call = self.describe_call(probe, size, FOLD_COUNT)
            raise UnexplainedError(f"{call}, the mean errors are missing from the output.", probe)
        return [rows[-2:] if len(self._locators) > 1 else rows for rows in found]


def _create_locators(observations: list[Observation]) -> list[Locator] | None:
    """Return a locator for each problem, in the unit whose means are printed, and last.

    A log of each round's ε may agree with the errors too, but it precedes the results.
    """
    options = []
    for unit in Unit:
        locators = []
        for counts in zip(*probes.CALIBRATION_ERROR_COUNTS, strict=True):
            # Another percentile method may move the cut by a row, which is then one more error.
            for shift in (0, 1):
                expected = [(count + shift) / probes.CALIBRATION_ROW_COUNT for count in counts]
                if locator := create_locator(
                    observations, expected, CALIBRATION_MARGIN, FOLD_COUNT, unit
                ):
                    locators.append(locator)
                    break
        if len(locators) == len(probes.PROBLEM_NAMES):
            options.append(locators)
    return max(
        options, key=lambda pair: (pair[-1].is_direct, pair[-1].last_printed_index), default=None
    )


def check_fold_sizes(subject: Subject, size: int, diagnosis: Diagnosis) -> None:
    """Detect rows that are never tested, from the denominator of the mean test error.

    Whatever the model, two folds of 11 rows give a multiple of 1/22. Folds of 11 and 12 rows do
    so only if the larger has no error or only errors.
    """
    tested_count = ODD_ROW_COUNT // FOLD_COUNT * FOLD_COUNT
    remaining: dict[int, set[int]] = {}  # for each problem, the means that were always multiples
    for seed in range(ODD_PROBE_COUNT):
        probe = probes.make_odd_probe(ODD_ROW_COUNT).shuffle(seed)
        for problem, rows in enumerate(subject.measure_errors(probe, size)):
            counts, tolerances = rows.T * tested_count
            indices = set(np.flatnonzero(abs(counts - counts.round()) <= tolerances).tolist())
            remaining[problem] = remaining.get(problem, indices) & indices
        if not all(remaining.values()):
            return
    diagnosis.mistakes["rows-never-tested"] = (
        f"{subject.describe_call(probe, size, FOLD_COUNT)}, the mean test errors were multiples of "
        f"1/{tested_count} in {ODD_PROBE_COUNT} of {ODD_PROBE_COUNT} row orders, so only "
        f"{tested_count} rows are tested."
    )
