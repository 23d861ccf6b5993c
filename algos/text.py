"""Sanitising user-supplied text, and formatting values for messages."""

import re
import unicodedata
from collections.abc import Sequence

# C0 and C1 controls, Unicode line separators, the surrogates that stand for undecodable bytes in
# file names, and the two noncharacters that XML forbids.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SGR_SEQUENCE = re.compile(r"\x1b\[[\d;]*m")
_JOINERS = "\u200c\u200d"  # not printable, but part of words in some scripts


def replace_control_characters(text: str, replacement: str = " ") -> str:
    """Return `text` as one line that is safe in a terminal, an SVG file and a PDF."""
    return _CONTROL_CHARACTERS.sub(replacement, text)


def normalize_name(text: str) -> str:
    """Return a column name or label in NFC, with single spaces and only visible characters."""
    text = " ".join(_SGR_SEQUENCE.sub("", text).split())
    if not text.isprintable():
        text = "".join(c for c in text if c.isprintable() or c in _JOINERS).strip()
    return unicodedata.normalize("NFC", text)


def normalize_key(text: str) -> str:
    """Return a key for comparing names regardless of letter case and Unicode form."""
    return unicodedata.normalize("NFKC", normalize_name(text)).casefold()


def quote_text(text: str) -> str:
    return f'"{normalize_name(text[:40])}{"…" if len(text) > 40 else ""}"'


def format_count(count: int, noun: str) -> str:
    suffix = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{suffix}"


def format_list(items: Sequence[str], max_items: int = 20) -> str:
    suffix = f" and {len(items) - max_items:,} more" if len(items) > max_items else ""
    return ", ".join(items[:max_items]) + suffix


def format_number(number: float) -> str:
    """Return the shortest text that parses back to `number`, with -0 written as 0."""
    return repr(float(number) + 0.0).removesuffix(".0")
