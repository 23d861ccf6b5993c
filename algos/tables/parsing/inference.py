"""Deciding whether a column holds numbers or text, from the statistics of its cells."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.numbers import infer_unit, is_quantity, parse_number_candidates

MIN_VALID_FRACTION = 0.9
MAX_SAMPLE_SIZE = 200
MAX_DISCRETE_VALUES = 20
_MAX_PLACEHOLDER_COUNT = 3  # distinct words, such as "unknown", among continuous values
_SELECTION = re.compile(r"[1-9]\d?(,[1-9]\d?)*")
_SECTION_CODE = re.compile(r"[1-9]\d*(\.([1-9]|[12]\d|30))?")


class InferredType(NamedTuple):
    is_numeric: bool
    sample: list[str]  # distinct cells, from which to infer the number format


def infer_type(
    cell_counts: Mapping[str, int], other_number_count: int = 0, other_unique_count: int = 0
) -> InferredType:
    """Infer the type of a column from the count of each non-missing cell.

    The column has `other_number_count` more cells, which are `other_unique_count` numbers.
    """
    raise_if_cancelled()
    sample = list(cell_counts)[:MAX_SAMPLE_SIZE]
    unit = infer_unit(sample)
    words = {cell: count for cell, count in cell_counts.items() if not is_quantity(cell, unit)}
    numbers = cell_counts.keys() - words.keys()
    # Without an uncensored number, cells such as "<=50K" and ">50K" are labels.
    if not other_number_count and all(parse_number_candidates(c).comparison for c in numbers):
        return InferredType(False, sample)
    total = sum(cell_counts.values()) + other_number_count
    unique_count = len(numbers) + other_unique_count
    is_top_coded = any(cell.endswith("+") for cell in numbers)  # "3+" among 0, 1 and 2 is a label
    if (words or is_top_coded) and is_discrete(unique_count, len(words), total):
        return InferredType(False, sample)
    # Words among continuous values are errors to report. Numbers in one other unit count as one.
    word_kinds = {parse_number_candidates(word).unit or word for word in list(words)[:1000]}
    has_placeholders = (
        unique_count > MAX_DISCRETE_VALUES and len(word_kinds) <= _MAX_PLACEHOLDER_COUNT
    )
    is_mostly_numeric = total - sum(words.values()) >= MIN_VALID_FRACTION * total
    return InferredType(has_placeholders or is_mostly_numeric, sample)


def is_discrete(value_count: int, word_count: int, cell_count: int) -> bool:
    """Return whether `cell_count` cells repeat a few distinct values and words."""
    return value_count <= MAX_DISCRETE_VALUES and cell_count >= 2 * (value_count + word_count)


def find_code_columns(samples: Mapping[int, Sequence[str]]) -> set[int]:
    """Return the keys of the `samples` whose cells parse as numbers, but are labels."""
    codes = {key for key, sample in samples.items() if _are_section_codes(sample)}
    selections = {key for key, sample in samples.items() if _are_selections(sample)}
    if not selections:
        return codes
    separators = {
        separator
        for key in samples.keys() - selections - codes
        for cell in samples[key]
        if len(values := parse_number_candidates(cell).values) == 1
        for separator in values
    }
    if separators:
        return codes if "," in separators else codes | selections
    # Without other decimals in the file, "1,5" and "2,5" are halves, and "3,2" is not in order.
    for key in selections:
        lists = [[int(item) for item in cell.split(",")] for cell in samples[key] if "," in cell]
        if any(items[1:] != [5] for items in lists) and all(x == sorted(x) for x in lists):
            codes.add(key)
    return codes


def _are_section_codes(sample: Sequence[str]) -> bool:
    """Return whether `sample` has both "1.1" and "1.10", and nothing unlike a section number."""
    return all(map(_SECTION_CODE.fullmatch, sample)) and any(
        "." in cell and f"{cell}0" in sample for cell in sample
    )


def _are_selections(sample: Sequence[str]) -> bool:
    """Return whether `sample` is like the answers to a multi-select question: "1", "1,3"."""
    if not all(map(_SELECTION.fullmatch, sample)):
        return False
    lists = [cell.split(",") for cell in sample]
    options = {int(item) for items in lists for item in items}
    return (
        any(len(items) > 1 for items in lists)
        and all(len(set(items)) == len(items) for items in lists)
        and max(options) <= min(2 * len(options), MAX_DISCRETE_VALUES)
    )
