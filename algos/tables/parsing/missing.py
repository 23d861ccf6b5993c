"""The cells that denote a missing value."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

DASHES = frozenset({"-", "--", "–", "—", "−"})
_LABEL_TOKENS = frozenset(
    {"", "?", "NA", "na", "N/A", "N/a", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN"}
    | {"NULL", "Null", "null", "\\N"}
)
# The additional tokens are valid labels in a categorical column.
VALUE_TOKENS = (
    _LABEL_TOKENS | DASHES | {"None", "none", "Na", "Nan", "n.a.", "N.A.", ".", "..", "-nan", "NaT"}
)
_BOOLEAN_LABELS = {"yes", "no", "true", "false"}


@dataclass(frozen=True)
class MissingTokens:
    among_labels: frozenset[str] = _LABEL_TOKENS
    among_values: frozenset[str] = VALUE_TOKENS  # in a numeric or datetime column
    is_default: bool = True


def create_missing_tokens(tokens: Iterable[str] | None) -> MissingTokens:
    """Return the defaults, or `tokens` and the empty cell."""
    if tokens is None:
        return MissingTokens()
    stripped_tokens = frozenset({"", *map(str.strip, tokens)})
    return MissingTokens(stripped_tokens, stripped_tokens, is_default=False)


def find_ambiguous_token(tokens: Collection[str], labels: Collection[str]) -> str | None:
    """Return the one of `tokens` that has the form of `labels`, as "NA" has of "EU" and "APAC"."""
    for token, pattern in (("NA", "[A-Z]{2,5}"), ("na", "[a-z]{2}")):
        codes = (re.fullmatch(pattern, x) and x.lower() not in _BOOLEAN_LABELS for x in labels)
        if token in tokens and labels and all(codes):
            return token
    return None
