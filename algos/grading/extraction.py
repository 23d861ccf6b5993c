"""Finding error rates in output of unknown format.

Calls with the same arguments on tables of the same size give output with the same layout. So no
label is interpreted: a statistic is at the position whose values agree with it in every call.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import numpy as np

from algos.arrays import Bools, Floats

ESCAPE_SEQUENCE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
TOKEN = re.compile(
    r"(?P<number>(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?|(?i:nan)\b)"
    r"|(?P<word>[^\W\d]\w*)|(?P<newline>[\r\n])"
)
TRAINING_ERROR_LABEL = re.compile(r"train\w{0,10}[ _-]{0,3}(set )?(err|acc)", re.IGNORECASE)
MAX_LABEL_LENGTH = 80
MAX_NUMBERS = 100_000  # of one call's output; the last ones are kept
MAX_AVERAGED_LENGTH = 5000
MAX_STRIDE = 10  # the most numbers that a fold's line may have
MAX_ROUNDING_ERROR = 0.005  # "0" and "0.1" are taken for 0.00 and 0.10
MIN_ROUNDING_ERROR = 1e-4  # for single precision, and for means of rounded numbers
PRINTED, RETURNED = "<printed>", "<returned>"


class Unit(Enum):
    """How a number encodes an error rate: (offset, factor)."""

    FRACTION = (0, 1)
    PERCENTAGE = (0, 0.01)
    ACCURACY = (1, -1)
    ACCURACY_PERCENTAGE = (1, -0.01)

    def list_conventions(self) -> list[str]:
        offset, factor = self.value
        return ["percentages"] * (abs(factor) != 1) + ["accuracy"] * (offset == 1)


@dataclass(frozen=True)
class Observation:
    """The numbers from one call, in sequences of (value, rounding error) rows.

    One sequence has all printed numbers, and one all returned numbers. There is also one for each
    text that precedes numbers on a line, which stays aligned if the amount of logging varies.
    """

    sequences: dict[str, Floats]
    mentions_training_error: bool


def parse_observation(output: str, returned: Sequence[float]) -> Observation:
    tokens: dict[str, list[str]] = defaultdict(list)
    label, is_new_line = "", True
    for token in list(TOKEN.finditer(ESCAPE_SEQUENCE.sub("", output)))[-3 * MAX_NUMBERS :]:
        if token["number"]:
            tokens[PRINTED].append(token[0])
            tokens[label].append(token[0])
        elif token["word"]:
            label = f"{'' if is_new_line else label} {token[0]}"[-MAX_LABEL_LENGTH:]
            is_new_line = False
        else:
            is_new_line = True
    tokens[RETURNED] = [repr(value) for value in returned]
    sequences = {
        key: np.array([(float(text), _get_rounding_error(text)) for text in texts])
        for key, texts in tokens.items()
        if texts
    }
    return Observation(sequences, bool(TRAINING_ERROR_LABEL.search(output)))


def _get_rounding_error(text: str) -> float:
    exponent = Decimal(text).as_tuple().exponent
    return 0.5 * 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 0.0


@dataclass(frozen=True)
class Candidates:
    """Numbers that may be a mean error rate, each of them read in one `Unit`."""

    values: Floats
    tolerances: Floats
    is_direct: Bools  # as opposed to a mean of k numbers, for code that reports only its folds

    def match(self, low: float, high: float) -> Bools:
        return (self.values >= low - self.tolerances) & (self.values <= high + self.tolerances)


def list_candidates(sequence: Floats, fold_count: int, unit: Unit) -> Candidates:
    """Return the numbers in `sequence`, then the means of `fold_count` evenly spaced ones."""
    offset, factor = unit.value
    values = offset + factor * sequence[:, 0]
    values[~((values > -MIN_ROUNDING_ERROR) & (values < 1 + MIN_ROUNDING_ERROR))] = np.nan
    errors = np.minimum(abs(factor) * sequence[:, 1], MAX_ROUNDING_ERROR) + MIN_ROUNDING_ERROR
    direct = np.array([values, errors])
    all_values, tolerances = np.hstack([direct, *_iter_window_means(direct, fold_count)])
    return Candidates(all_values, tolerances, np.arange(len(all_values)) < len(values))


def _iter_window_means(rows: Floats, count: int) -> Iterator[Floats]:
    for stride in range(1, MAX_STRIDE + 1):
        span = stride * (count - 1) + 1
        if span <= rows.shape[1] <= MAX_AVERAGED_LENGTH:
            windows = np.lib.stride_tricks.sliding_window_view(rows, span, axis=1)
            yield windows[..., ::stride].mean(-1)


def align_candidates(
    observations: Sequence[Observation], fold_count: int, unit: Unit
) -> list[Candidates]:
    """Return each observation's candidates, such that equal indices are the same position."""
    keys = [
        key
        for key, sequence in observations[0].sequences.items()
        if all(len(other.sequences.get(key, ())) == len(sequence) for other in observations)
    ]
    aligned = []
    for observation in observations:
        sequences = [observation.sequences[key] for key in keys] or [np.zeros((0, 2))]
        parts = [list_candidates(sequence, fold_count, unit) for sequence in sequences]
        aligned.append(
            Candidates(
                np.concatenate([part.values for part in parts]),
                np.concatenate([part.tolerances for part in parts]),
                np.concatenate([part.is_direct for part in parts]),
            )
        )
    return aligned


@dataclass(frozen=True)
class Locator:
    """The positions of one problem's mean errors: train, test or both, in an unknown order."""

    unit: Unit
    fold_count: int
    is_direct: bool
    positions: dict[str, tuple[int, Bools]]  # for each sequence, its length and a candidate mask

    @property
    def last_printed_index(self) -> int:
        """The last position among all printed numbers, or −1 if it is a mean of folds or absent."""
        length, mask = self.positions.get(PRINTED, (0, np.zeros(0, bool)))
        return int(np.flatnonzero(mask[:length]).max(initial=-1))

    def read(self, observation: Observation) -> Floats | None:
        """Return (value, tolerance) rows, or None if the output has another layout."""
        by_count = sorted(self.positions.items(), key=lambda item: -item[1][1].sum())
        aligned = [
            (key, list_candidates(sequence, self.fold_count, self.unit), mask)
            for key, (length, mask) in by_count
            if len(sequence := observation.sequences.get(key, np.zeros(0))) == length
        ]
        # A complete sequence has both means; those for the labels may have one each.
        chosen = [item for item in aligned if item[0] in (PRINTED, RETURNED)][:1] or aligned
        rows = [np.transpose([part.values, part.tolerances])[mask] for _, part, mask in chosen]
        return np.vstack(rows) if rows and not np.isnan(np.vstack(rows)).any() else None


def create_locator(
    observations: Sequence[Observation],
    expected: Sequence[float],
    margin: float,
    fold_count: int,
    unit: Unit,
) -> Locator | None:
    """Locate the numbers that are within `margin` of `expected` in every observation."""
    direct: dict[str, tuple[int, Bools]] = {}
    averaged: dict[str, tuple[int, Bools]] = {}
    for key, first in observations[0].sequences.items():
        sequences = [observation.sequences.get(key, first[:0]) for observation in observations]
        if any(len(sequence) != len(first) for sequence in sequences):
            continue
        parts = [list_candidates(sequence, fold_count, unit) for sequence in sequences]
        pairs = zip(parts, expected, strict=False)
        mask = np.all([part.match(value - margin, value + margin) for part, value in pairs], axis=0)
        if (mask & parts[0].is_direct).any():
            direct[key] = (len(first), mask & parts[0].is_direct)
        elif mask.any():
            averaged[key] = (len(first), mask)
    return (
        Locator(unit, fold_count, bool(direct), direct or averaged) if direct or averaged else None
    )
