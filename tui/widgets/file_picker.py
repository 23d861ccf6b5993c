"""A path input above a list of the matching directory entries."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input, OptionList

from algos.text import normalize_name
from tui.widgets.status import StatusLine, format_error_text

MAX_ENTRIES = 200  # more would add noticeable latency to typing
LIST_KEYS = Binding.Group("Move through the files")


def expand_user(text: str) -> str:
    """Expand `~` and `~name`. Unlike `Path.expanduser`, leave an unknown user's name unchanged."""
    return os.path.expanduser(text.strip())  # noqa: PTH111


def can_move_by_page(option_list: OptionList) -> bool:
    """`OptionList` raises `KeyError` on page up and page down while it has no visible area."""
    return bool(option_list.scrollable_content_region)


def list_matching_entries(directory: Path, query: str) -> list[str]:
    """Return the names that contain `query`, prefix matches first. Directories end with `/`."""
    query = query.lower()
    with os.scandir(directory) as entries:
        names = [
            entry.name + "/" * os.path.isdir(entry)  # noqa: PTH112 (`entry.is_dir` can raise)
            for entry in entries
            if query in entry.name.lower() and (entry.name[0] != "." or query.startswith("."))
        ]
    names.sort(key=lambda name: (not name.lower().startswith(query), name.lower()))
    return names if query else ["../", *names]


class FilePicker(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select", "open", tooltip="Open this file or directory", priority=True),
        Binding(
            "up", "move('cursor_up')", "select", key_display="↑↓", priority=True, group=LIST_KEYS
        ),
        Binding("down", "move('cursor_down')", "Next file", show=False, group=LIST_KEYS),
        Binding("pageup", "move('page_up')", "Previous page of files", show=False),
        Binding("pagedown", "move('page_down')", "Next page of files", show=False),
    ]

    @dataclass
    class Selected(Message):
        path: Path

    def __init__(self, base_directory: Path) -> None:
        super().__init__()
        self.input = Input(placeholder="Type a path, or part of a name", select_on_focus=False)
        self._base_directory = base_directory  # against which relative paths resolve
        self._listed_query: tuple[Path, str] | None = None
        self._paths: list[Path] = []
        self._directory_label = StatusLine()
        self._option_list = OptionList()
        self._option_list.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self.input, self._directory_label, self._option_list)

    def on_mount(self) -> None:
        self._update_entries()

    async def action_move(self, list_action: str) -> None:
        self._update_entries()
        if list_action.startswith("cursor") or can_move_by_page(self._option_list):
            await self._option_list.run_action(list_action)

    def action_select(self) -> None:
        self._update_entries()
        index = self._option_list.highlighted
        input_path = self._base_directory / expand_user(self.input.value)
        path = input_path if index is None else self._paths[index]
        if path.is_dir():
            self._base_directory = path.resolve()
            self.input.clear()
            self._update_entries()
        else:
            self.post_message(self.Selected(path))

    @on(Input.Changed)
    def _update_entries(self) -> None:
        """List the matches. Actions call this too, as a key burst can outrun `Input.Changed`."""
        text = expand_user(self.input.value)
        parent, query = os.path.split(text)
        directory = self._base_directory / parent
        if self._listed_query == (directory, query):
            return
        self._listed_query = directory, query
        directory_name = normalize_name(os.path.realpath(directory))
        try:
            names = list_matching_entries(directory, query)
        except OSError as error:
            names = []
            self._directory_label.set_text(format_error_text(f"{error.strerror}: {directory_name}"))
        else:
            prefix = "In" if names else "No match in"
            if len(names) > MAX_ENTRIES:
                prefix = f"The first {MAX_ENTRIES} of {len(names):,} in"
            self._directory_label.set_text(f"{prefix} {directory_name}")
        names = names[:MAX_ENTRIES]
        self._paths = [directory / name for name in names]
        self._option_list.set_options(Content(normalize_name(name)) for name in names)
        # An existing path takes precedence over the matches until an arrow key highlights one.
        is_existing_path = bool(text) and (self._base_directory / text).exists()
        self._option_list.highlighted = None if is_existing_path or not names else 0
