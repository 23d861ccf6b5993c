"""The status line widget, and the formatting of progress and error messages for it."""

from collections.abc import Sequence

from textual.app import RenderResult
from textual.content import Content
from textual.widgets import Static

from algos.errors import InputError, replace_parameter_references
from tui.parameters import ParameterSpec
from tui.results import Progress

PROGRESS_BAR_WIDTH = 12
# The label and the key, in the open-table screen's column mode, of each `Source` field and of
# the values that have a key of their own.
SOURCE_CONTROLS = frozendict(
    {
        "target": ("target", "t"),
        "drop": ("in/out", "space"),
        "keep": ("in/out", "space"),
        "categorical": ("labels", "l"),
        "group": ("group", "g"),
        "group=none": ("group", "G"),
        "time": ("time", "o"),
        "time=none": ("time", "O"),
        "header": ("header", "h"),
        "cuts": ("cuts", "c"),
        "task": ("task", "k"),
        "encoding": ("encoding", "e"),
        "missing": ("missing", "m"),
    }
)
OPEN_COLUMNS_KEYS = ("o", "tab")  # from the main screen to that mode


class StatusLine(Static):
    """A `Static` that never parses markup, and repaints only when its text changes.

    A multiline instance wraps its text, and is hidden while the text is empty.
    """

    def __init__(self, *, multiline: bool = False, id: str | None = None) -> None:
        super().__init__(id=id, classes="-multiline -empty" if multiline else None)
        self._text = Content()
        self._short_text: Content | None = None

    def set_text(self, text: Content | str, short_text: Content | None = None) -> None:
        """Display `text`, or `short_text` while there is a single row and `text` overflows it."""
        content = Content(text) if isinstance(text, str) else text
        if not content.is_same(self._text):
            self._text, self._short_text = content, short_text
            is_multiline = self.has_class("-multiline")
            self.update(content, layout=is_multiline)
            self.set_class(is_multiline and not content, "-empty")

    def render(self) -> RenderResult:
        overflows = self.size.height == 1 and self._text.first_line.cell_length > self.size.width
        return self._short_text if self._short_text and overflows else super().render()


def format_progress(progress: Progress) -> Content:
    if not progress.total:
        return Content.assemble(("… ", "$accent"), progress.text)
    filled_width = PROGRESS_BAR_WIDTH * min(progress.done, progress.total) // progress.total
    return Content.assemble(
        ("█" * filled_width, "$accent"),
        ("░" * (PROGRESS_BAR_WIDTH - filled_width), "$text-muted"),
        " ",
        progress.text,
    )


def format_error_text(text: str) -> Content:
    return Content.styled(f"✗ {text}", "$error")


def format_exception_message(
    error: Exception,
    specs: Sequence[ParameterSpec] = (),
    key_prefix: Sequence[str] = OPEN_COLUMNS_KEYS,
) -> str:
    """Return a message for the user. `specs` and `key_prefix` are as in `rewrite_references`."""
    if isinstance(error, InputError):
        return rewrite_references(str(error), specs, key_prefix)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"internal error in stumpwork: {type(error).__name__}: {error}"


def rewrite_references(
    message: str,
    specs: Sequence[ParameterSpec] = (),
    key_prefix: Sequence[str] = OPEN_COLUMNS_KEYS,
) -> str:
    """Replace each backticked parameter in `message` with its field label or its keys.

    `specs` are the fields of the current form. `key_prefix` is the key sequence that leads from
    the current screen to the open-table screen's column mode.
    """
    labels = {spec.name: spec.label for spec in specs}

    def format_reference(name: str, value: str | None) -> str | None:
        suffix = "" if value is None else " " + {"True": "yes", "False": "no"}.get(value, value)
        if name in labels:
            return labels[name] + suffix
        if name in SOURCE_CONTROLS:
            label, key = SOURCE_CONTROLS.get(f"{name}={value}", SOURCE_CONTROLS[name])
            return f"{label}{suffix} (press {', '.join((*key_prefix, key))})"
        return None

    return replace_parameter_references(message, format_reference)
