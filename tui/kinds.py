"""Parameter types: each parses, validates and formats one kind of value."""

import math
import os
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

from algos.errors import InputError
from algos.limits import MAX_MAGNITUDE, MAX_SEED


class ParameterType(Protocol):
    @property
    def metavar(self) -> str:
        """The placeholder for the value in `--help`."""
        ...

    def parse(self, text: str) -> Any:
        """Return the value, or raise an `InputError` that states the constraint."""
        ...

    def format(self, value: Any) -> str:
        """Return text that `parse` converts back to `value`."""
        ...


@dataclass(frozen=True)
class Integer:
    minimum: int = 0
    maximum: int = MAX_SEED
    metavar = "N"

    def parse(self, text: str) -> int:
        try:
            value = int(text)
        except ValueError:
            raise InputError(f"{text!r} is not an integer") from None
        if not self.minimum <= value <= self.maximum:
            raise InputError(f"{value:,} is outside the limits, {self.minimum} to {self.maximum:,}")
        return value

    def format(self, value: int) -> str:
        return str(value)


@dataclass(frozen=True)
class Number:
    minimum: float = -MAX_MAGNITUDE
    maximum: float = MAX_MAGNITUDE
    positive: bool = False
    step: float | None = None  # the increment of the app's up and down keys
    metavar = "X"

    def parse(self, text: str) -> float:
        try:
            value = float(text.replace("−", "-"))
        except ValueError:
            value = math.nan
        if math.isnan(value):
            raise InputError(f"{text!r} is not a number")
        if self.positive and value <= 0:
            raise InputError(f"{text} is not greater than 0")
        if not self.minimum <= value <= self.maximum:
            raise InputError(f"{text} is outside the limits, {self.minimum:g} to {self.maximum:g}")
        return value

    def format(self, value: float) -> str:
        return repr(float(value)).removesuffix(".0")


@dataclass(frozen=True)
class NumberList:
    each: Number = Number()
    metavar = "X,Y,…"

    def parse(self, text: str) -> tuple[float, ...]:
        return tuple(self.each.parse(part.strip()) for part in text.split(","))

    def format(self, value: tuple[float, ...]) -> str:
        return ",".join(map(self.each.format, value))


@dataclass(frozen=True)
class IntegerList:
    """Sorted, distinct positive integers, written as `1,2,4`, `first:last[:step]` or both."""

    maximum: int
    metavar = "LIST"

    def parse(self, text: str) -> tuple[int, ...]:
        return tuple(
            sorted({value for item in text.split(",") for value in self._parse_range(item)})
        )

    def format(self, value: tuple[int, ...]) -> str:
        steps = {current - previous for previous, current in pairwise(value)}
        if len(value) < 3 or len(steps) > 1:
            return ",".join(map(str, value))
        step = steps.pop()
        return f"{value[0]}:{value[-1]}" + (f":{step}" if step > 1 else "")

    def _parse_range(self, text: str) -> range:
        text = text.strip()
        try:
            numbers = [int(number) for number in text.split(":")]
        except ValueError:
            numbers = []
        if not 1 <= len(numbers) <= 3:
            raise InputError(
                f"{text!r} is not an integer or a range: use 1,2,4 or first:last[:step]"
            )
        first, last = numbers[0], numbers[:2][-1]
        if min(numbers) < 1:
            raise InputError(f"{text}: each number must be at least 1")
        if last < first:
            raise InputError(f"{text}: first must not exceed last in first:last[:step]")
        if last > self.maximum:
            raise InputError(f"{last:,} is above the limit of {self.maximum:,}")
        return range(first, last + 1, *numbers[2:])


@dataclass(frozen=True)
class Choice:
    choices: tuple[str, ...]

    @property
    def metavar(self) -> str:
        return "|".join(self.choices)

    def parse(self, text: str) -> str:
        if text.lower() not in self.choices:
            raise InputError(f"{text!r} is not one of {', '.join(self.choices)}")
        return text.lower()

    def format(self, value: str) -> str:
        return value


@dataclass(frozen=True)
class ChoiceList:
    """Distinct choices, separated by commas."""

    choices: tuple[str, ...]
    metavar = "NAME,…"

    def parse(self, text: str) -> tuple[str, ...]:
        parse_choice = Choice(self.choices).parse
        return tuple(dict.fromkeys(parse_choice(part.strip()) for part in text.split(",")))

    def format(self, value: tuple[str, ...]) -> str:
        return ",".join(value)


@dataclass(frozen=True)
class WordList:
    """Words separated by spaces. On the command line, the option may also be repeated."""

    metavar: str

    def parse(self, text: str) -> tuple[str, ...]:
        return tuple(re.sub(r"\s*([,=])\s*", r"\1", text).split())

    def format(self, value: tuple[str, ...]) -> str:
        return " ".join(value)


@dataclass(frozen=True)
class Boolean:
    """False by default. On the command line it is a flag that takes no value."""

    key: str | None = None  # the key that toggles it in the app
    metavar = ""

    def parse(self, text: str) -> bool:
        return Choice(("yes", "no")).parse(text) == "yes"

    def format(self, value: bool) -> str:
        return "yes" if value else "no"


@dataclass(frozen=True)
class Text:
    metavar: str = "TEXT"
    suggestions: tuple[str, ...] = ()  # the values that the app's up and down keys select

    def parse(self, text: str) -> str:
        return text

    def format(self, value: str) -> str:
        return value


@dataclass(frozen=True)
class File:
    """A path. A leading `~` or `~user` is expanded, unless the literal path exists."""

    metavar = "FILE"

    def parse(self, text: str) -> Path:
        # `Path.expanduser` raises RuntimeError for an unknown user, as in Excel's ~$book.xlsx.
        return Path(text if os.path.lexists(text) else os.path.expanduser(text))  # noqa: PTH111

    def format(self, value: Path) -> str:
        return str(value)
