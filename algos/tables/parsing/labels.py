"""Deciding which spellings of a label denote one category."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

from algos.runtime.cancellation import raise_if_cancelled
from algos.text import normalize_key, normalize_name

# A column with more labels is free text or identifiers. Its labels are neither merged nor sorted.
MAX_SORTED_LABELS = 50_000
_LETTERS = re.compile(r"[^\W\d_]+")
_SHORT_WORDS = {"no", "ok", "on", "up", "in", "ja", "si", "sí", "да", "mr", "ms", "dr"}
_REPEATED_LETTERS = re.compile(r"(?:(.)\1++)++")  # as in the genotype "AaBb"
_MIN_MIXED_CASE_LENGTH = 5  # "iPhone" is a word, but "hId" is a code


def get_category_key(label: str) -> str:
    """Return a key that is equal for spellings of one category, such as "Yes", "YES" and "yes."."""
    label = label.removesuffix(".") or label
    return normalize_key(label) if _is_word(label) else label


def _is_word(label: str) -> bool:
    """Return whether the letter case of `label` carries no information."""
    word = max(_LETTERS.findall(label), key=len, default="")
    if len(word) <= 2:
        return label.lower() in _SHORT_WORDS
    has_standard_case = word.islower() or word.isupper() or word.istitle()
    is_long = len(word) >= _MIN_MIXED_CASE_LENGTH
    return (has_standard_case or is_long) and not _REPEATED_LETTERS.fullmatch(word.lower())


def normalize_labels(cells: Sequence[str]) -> list[str]:
    labels = []
    for batch in batched(cells, 10_000, strict=False):
        raise_if_cancelled()
        labels += [c if c.isascii() and c.isalnum() else normalize_name(c) for c in batch]
    return labels


def group_labels(labels: Sequence[str], merge_spellings: bool) -> list[list[str]]:
    """Return the spellings of each category, in the order of `labels`. Categories are sorted."""
    groups = defaultdict(list)
    for label in dict.fromkeys(labels):
        raise_if_cancelled()
        groups[get_category_key(label) if merge_spellings else label].append(label)
    return sorted(groups.values(), key=lambda g: (normalize_key(g[0]).removesuffix("."), g[0]))


def match_labels(
    labels: Sequence[str], categories: Sequence[str], is_verbatim: bool
) -> list[int | None]:
    """Return the index in `categories` of each of `labels`, or None if it is not a category."""
    codes = {category: code for code, category in enumerate(categories)}
    if is_verbatim or len(categories) > MAX_SORTED_LABELS:
        return [codes.get(label) for label in labels]
    codes_by_key = {get_category_key(category): code for category, code in codes.items()}
    matches = []
    for label in labels:
        raise_if_cancelled()
        matches.append(
            codes[label] if label in codes else codes_by_key.get(get_category_key(label))
        )
    return matches
