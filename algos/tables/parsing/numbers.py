"""Parsing numbers with units and censored values, and inferring locale-dependent formats."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from algos.errors import InputError
from algos.limits import MAX_MAGNITUDE
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.missing import VALUE_TOKENS
from algos.text import format_number

_MAX_CELL_LENGTH = 400
_NUMBER = re.compile(r"([+-]?)([$€£¥]?)\s*+([+-]?)([.,]?\d[\d.,'’\s]*?)(e[+-]?\d+)?\s?([%$€£¥]?)")
_SYMBOL = re.compile(r"[$€£¥]?[%$€£¥]?")
# A unit of measurement, such as "kg", "°C", "m2", "mg/dL" or "sq ft"; not "th", "pm" or "May".
_UNIT = re.compile(
    r"(?!(?i:st|nd|rd|th|am|pm|jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec)$)"
    r"(?:(?:°|sq\.? |fl\.? )?[^\W\d_]{1,12}[23]?\.?|[°‰])"
    r"(?:[/·][^\W\d_]{1,12}[23]?){0,2}"
)
_QUANTITY = re.compile(rf"(.*?\d)\s?({_UNIT.pattern})")
_PRICE = re.compile(r"(AUD|CAD|CHF|CNY|EUR|GBP|INR|JPY|USD|Rs\.?|[₹₩₽₺₪₱₦₫]|[A-Z]{1,2}\$)\s?(.+)")
_SCORE = re.compile(r"(.*?\d) (?:/|out of) ([1-9]\d{0,2})")  # "7 / 10", as in a graded form
_SCALED_CURRENCY = re.compile(r"[$€£¥]([kmMb]|bn|million|billion)")  # the unit of "$8K"
_CENSORED = re.compile(r"(<=|>=|[<>≤≥])\s?(.+)")
_ACCOUNTING_NEGATIVE = re.compile(r"([$€£¥]?)\s*\((.+)\)|(.+)-")
_ACCOUNTING_ZERO = re.compile(r"([$€£¥])\s*-|-\s*([$€£¥])")
# By decimal separator. The groups are the integer part, its thousands separator and the fraction.
_MANTISSA_PATTERNS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d?\d?([{thousands}'’\s])\d{{3}}(?:\2\d{{3}})*)(?:[{decimal}](\d*))?"
    )
    for decimal, thousands in (".,", ",.")
}
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_UNAMBIGUOUS_DECIMAL = re.compile(r"-?\d+\.(\d\d?|\d{4,})")
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|[A-Z]{3,}!|NAME\?|GETTING_DATA|#+)")


class ParseCandidates(NamedTuple):
    """The values that a cell has under each decimal separator for which it is valid."""

    values: dict[str, float]  # empty if the cell is not a number
    unit: str = ""
    comparison: str = ""  # of a censored value, such as "<"

    @property
    def has_measurement_unit(self) -> bool:
        return not _SYMBOL.fullmatch(self.unit)

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1


def parse_number_candidates(cell: str) -> ParseCandidates:
    if len(cell) > _MAX_CELL_LENGTH:
        return ParseCandidates({})
    if _UNAMBIGUOUS_DECIMAL.fullmatch(cell):  # the most common case, for speed
        return ParseCandidates({".": float(cell)})
    comparison = ""
    if censored := _CENSORED.fullmatch(cell):
        comparison, cell = censored.groups()
    elif cell.endswith("+") and cell[:-1].isdecimal():  # top-coded, as in "90+"
        comparison, cell = "≥", cell[:-1]
    values, unit, _ = _parse_without_measurement_unit(cell)
    if not values and (parts := _split_unit(cell)):
        values, symbol, _ = _parse_without_measurement_unit(parts[0])
        unit = symbol + parts[1]
        if symbol and not _SCALED_CURRENCY.fullmatch(unit):
            return ParseCandidates({})
    return ParseCandidates(values, unit, comparison) if values else ParseCandidates({})


def _split_unit(cell: str) -> tuple[str, str] | None:
    """Return the number in `cell` and its normalised unit, or None if it has no unit."""
    if price := _PRICE.fullmatch(cell):
        return price[2], _normalize_unit(price[1].replace("₹", "INR"))
    if score := _SCORE.fullmatch(cell):
        return score[1], f"/{score[2]}"
    quantity = _QUANTITY.fullmatch(cell)
    return (quantity[1], _normalize_unit(quantity[2])) if quantity else None


def _normalize_unit(unit: str) -> str:
    """Remove a plural ending, and the letter case unless it separates milli from mega."""
    unit = unit.removesuffix(".")
    unit = unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit
    return unit if unit[0] in "mM" and len(unit) <= 3 else unit.lower()


def _parse_without_measurement_unit(cell: str) -> ParseCandidates:
    text = cell.replace("−", "-").replace("．", ".").lower()
    if zero := _ACCOUNTING_ZERO.fullmatch(text):
        text = f"{zero[1] or zero[2]}0"
    elif negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
        text = "-" + "".join(negative.groups(""))
    match = _NUMBER.fullmatch(text)
    if not match or (match[1] and match[3]):  # a sign on both sides of the currency symbol
        return ParseCandidates({})
    sign, unit_prefix, inner_sign, mantissa, exponent, unit_suffix = match.groups("")
    values = {}
    for decimal_separator, pattern in _MANTISSA_PATTERNS.items():
        if parts := pattern.fullmatch(mantissa):
            integer_part, thousands_separator, fraction = parts.groups("")
            if not (thousands_separator and exponent):
                digits = integer_part.replace(thousands_separator, "")
                literal = f"{sign}{inner_sign}{digits}.{fraction}{exponent}"
                values[decimal_separator] = float(literal)
    return ParseCandidates(values, unit_prefix + unit_suffix)


def is_number(cell: str) -> bool:
    """Return whether `cell` is a bare number in any format, an infinity or a spreadsheet error."""
    return len(cell) <= _MAX_CELL_LENGTH and bool(
        _PLAIN_NUMBER.fullmatch(cell)
        or _parse_without_measurement_unit(cell).values
        or _INFINITY.fullmatch(cell)
        or _SPREADSHEET_ERROR.fullmatch(cell)
    )


def is_quantity(cell: str, unit: str) -> bool:
    """Return whether `cell` is a number, possibly censored, with no unit other than `unit`."""
    if is_number(cell):
        return True
    candidates = parse_number_candidates(cell)
    return bool(candidates.values) and (
        candidates.unit == unit or not candidates.has_measurement_unit
    )


def infer_unit(cells: Sequence[str]) -> str:
    """Return the most common unit among the distinct `cells`, or "" if most numbers have none."""
    cells_by_unit: dict[str, list[str]] = {}
    for cell in cells:
        if not _PLAIN_NUMBER.fullmatch(cell) and (number := parse_number_candidates(cell)).unit:
            cells_by_unit.setdefault(number.unit, []).append(cell)
        elif is_number(cell):
            cells_by_unit.setdefault("", []).append(cell)
    unit = max(cells_by_unit, key=lambda key: (len(cells_by_unit[key]), key), default="")
    matches = cells_by_unit.get(unit, [])
    # An attached letter is part of a code if it varies ("12a", "12b") or is a capital ("3D").
    if len(unit) == 1 and unit.isalpha() and all(cell[:-1].isdecimal() for cell in matches):
        is_common = len(matches) >= 0.9 * (len(cells) - len(cells_by_unit.get("", [])))
        return unit if is_common and (matches[0].islower() or len(matches) > 10) else ""
    return unit


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a number nor missing."""
    return cell not in VALUE_TOKENS and not is_number(cell)


@dataclass(frozen=True)
class NumberFormat:
    """The format of the numbers in one column."""

    decimal_separator: str = ""  # "." or ","; "" if unknown
    unit: str = ""  # a percent sign, a currency symbol or a normalised unit of measurement
    # Whether the other separator, alone as in "1,234", is known to be a thousands separator.
    groups_thousands: bool = False

    def __post_init__(self) -> None:
        if self.decimal_separator not in ("", ".", ","):
            raise InputError(
                f'decimal_separator must be ".", "," or ""; got {self.decimal_separator!r}'
            )
        if not self.unit.isprintable():
            raise InputError(f"unit must be printable; got {self.unit!r}")

    def parse(self, cell: str) -> float:
        """Return the value of `cell`, or infinity if it is invalid."""
        candidates = parse_number_candidates(cell)
        if not self.decimal_separator and len(candidates.values) == 1:
            return math.inf
        value = candidates.values.get(self.decimal_separator or ".", math.inf)
        # A unit is optional, except for a percent sign, since 5 could be 5% or 500%.
        has_wrong_unit = candidates.unit != self.unit and (candidates.unit or self.unit == "%")
        if has_wrong_unit or self._is_ambiguous(cell, candidates) or abs(value) > MAX_MAGNITUDE:
            return math.inf
        # "<0.5" is the adjacent float below 0.5, so that a threshold can separate the two.
        direction = {"<": -math.inf, ">": math.inf}.get(candidates.comparison, value)
        return math.nextafter(value, direction)

    def describe_parse_error(self, cell: str) -> str:
        """Return why `parse` rejects `cell`, and the fix, as text that follows the quoted cell."""
        candidates = parse_number_candidates(cell)
        values = sorted(candidates.values.values(), key=abs)
        if self._is_ambiguous(cell, candidates):
            return f"is ambiguous. Write it as {format_number(values[1])} or as {values[0]:.4f}"
        if _INFINITY.fullmatch(cell) or any(abs(value) > MAX_MAGNITUDE for value in values):
            return f"is beyond the limit of ±{MAX_MAGNITUDE:g}. Correct or clear the cell"
        if candidates.has_measurement_unit and self.unit and candidates.unit != self.unit:
            return f"is not in {self.unit}, the column's unit. Use one unit throughout"
        if values and not candidates.has_measurement_unit:
            return "does not match the column's number format. Use one format throughout"
        return "is not a number. Correct or clear the cell"

    def _is_ambiguous(self, cell: str, candidates: ParseCandidates) -> bool:
        separator = self.decimal_separator
        is_resolved = separator and (separator in cell or self.groups_thousands)
        return candidates.is_ambiguous and not is_resolved


def infer_number_formats(
    samples: Sequence[Sequence[str]],
    stored_formats: Sequence[NumberFormat | None],
    default_separator: str,
) -> list[NumberFormat]:
    """Return a format for each numeric column, given a sample of its cells.

    A column's decimal separator comes from the first of these that determines one:

    1. its entry in `stored_formats`, unless the file contradicts a stored separator;
    2. its unambiguous cells, such as "1,5" or "0.125";
    3. the other columns, if they agree;
    4. `default_separator`, if no column has an unambiguous cell;
    5. the separator that all of its cells contain, since both readings then give the same order.

    A stored unit always applies, because values in another unit are not comparable.
    """
    statistics = [_FormatStatistics(sample) for sample in samples]
    separators = {column.decimal_separator for column in statistics} - {""}
    common_separator = next(iter(separators)) if len(separators) == 1 else ""
    columns = list(zip(statistics, stored_formats, strict=True))
    has_other_locale = any(
        stored and {stored.decimal_separator, column.decimal_separator} == {".", ","}
        for column, stored in columns
    )
    formats = []
    for column, stored in columns:
        if stored and stored.decimal_separator and not has_other_locale:
            groups_thousands = stored.groups_thousands or column.has_grouped_cell
            formats.append(replace(stored, groups_thousands=groups_thousands))
            continue
        separator = column.decimal_separator or common_separator
        # Among cells such as "6.5", a single "6,421" is as likely to be a typo as 6421.
        groups_thousands = bool(separator) and (
            column.has_grouped_cell or separator not in column.observed_separators
        )
        separator = separator or ("" if separators else default_separator)
        if not separator and not separators:
            separator = column.universal_separator
        formats.append(NumberFormat(separator, (stored or column).unit, groups_thousands))
    return formats


class _FormatStatistics:
    """The separators and units that occur in a sample of one column's cells."""

    def __init__(self, cells: Sequence[str]) -> None:
        separator_counts = Counter[str]()
        self.observed_separators: set[str] = set()  # in any cell, ambiguous or not
        self.has_grouped_cell = False  # one with an unambiguous thousands separator, as "1,234.5"
        for cell in cells:
            raise_if_cancelled()
            values = parse_number_candidates(cell).values
            if values:
                self.observed_separators.update(s for s in ".," if s in cell)
            if len(values) == 1:
                separator_counts.update(values.keys())
                self.has_grouped_cell |= ("," if "." in values else ".") in cell
        self.decimal_separator = max(separator_counts, key=separator_counts.__getitem__, default="")
        self.unit = infer_unit(cells)
        numbers = [cell for cell in cells if is_quantity(cell, self.unit)]
        self.universal_separator = next(
            (s for s in self.observed_separators if all(s in cell for cell in numbers)), ""
        )
