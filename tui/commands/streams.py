"""Writing to standard output and standard error, in any locale and to closed pipes."""

import codecs
import io
import locale
import os
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

from algos.errors import InputError
from algos.text import replace_control_characters

ERROR_HANDLER_NAME = "stumpwork-transliterate"
ASCII_FALLBACKS = frozendict(
    {
        **dict(zip("─═–−│║¦┤┬┼└·•●○×▲■◆↑↓✓✗’", "-=--|||++++.*@ox^#%^v+x'", strict=True)),
        **{"√": "sqrt", "∏": "prod", "Σ": "sum ", "∇": "grad ", "∂": "d", "²": "^2", "⋅": "*"},
        **{"≥": ">=", "≤": "<=", "→": ">", "←": "<-", "±": "+-", "≈": "~", "‖": "||", "░": ":"},
    }
)


def configure_streams() -> None:
    """Give both streams the locale's encoding, and transliterate what it cannot encode."""
    codecs.register_error(ERROR_HANDLER_NAME, _handle_encode_error)
    # Python's UTF-8 mode ignores the locale. It stays in effect if the user asks for an encoding,
    # or for a UTF-8 locale: one that is not installed, as is common over SSH, reports ASCII.
    keep_encoding = (
        os.getenv("PYTHONIOENCODING")
        or os.getenv("PYTHONUTF8")
        or "utf" in os.getenv("LC_ALL", "").lower()
    )
    encoding = None if keep_encoding else locale.getencoding()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the file descriptor was closed at startup
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(encoding=encoding, errors=ERROR_HANDLER_NAME)


def write_stdout(text: str, force_utf8: bool = False) -> None:
    """Write and flush `text`. Pass `force_utf8` for data, which must not be transliterated."""
    try:
        if force_utf8 and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        # Discard the buffered text, or the flush at interpreter exit would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` may exit early
            raise InputError(f"cannot write the output: {error.strerror or error}") from None


def print_stderr(message: str) -> None:
    """Print `message` with no control characters but newlines, ignoring write errors."""
    lines = map(replace_control_characters, message.split("\n"))
    with suppress(OSError):
        print("\n".join(lines), file=sys.stderr, flush=True)


def _handle_encode_error(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_transliterate_character, error.object[error.start : error.end])), error.end


def _transliterate_character(character: str) -> str:
    if character in ASCII_FALLBACKS:
        return ASCII_FALLBACKS[character]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        return name.split()[-1].lower()
    placeholder = "*" if "BRAILLE" in name else "#" if "BLOCK" in name or "SHADE" in name else "?"
    decomposed = unicodedata.normalize("NFKD", character).replace("⁄", "/")
    return decomposed.encode("ascii", "ignore").decode() or placeholder
