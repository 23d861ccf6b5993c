"""The Textual app: global key bindings, key dispatch, and the process lifecycle."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from rich.segment import Segment
from textual import events, on
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.filter import LineFilter
from textual.keys import format_key
from textual.reactive import var
from textual.screen import Screen
from textual.widgets import Input

from algos.text import replace_control_characters
from tui.question import Context
from tui.questions import COMPARE, QUESTIONS, Entry
from tui.screens.help import HelpScreen, PaletteScreen, iter_palette_commands
from tui.screens.main import MainScreen
from tui.shutdown import exit_process, start_hangup_watcher
from tui.themes import ANSI_THEMES, RGB_THEMES
from tui.widgets.textual_internals import dispatch_key


class ControlCharacterFilter(LineFilter):
    """Removes control characters, so that a user's file cannot emit escape sequences."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(replace_control_characters(text, ""), style) for text, style, _ in segments]


CONTROL_CHARACTER_FILTER = ControlCharacterFilter()


class WorkbenchApp(App[None]):
    TITLE = "stumpwork"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "toggle_markers", "Braille or block markers", show=False),
        Binding("t", "toggle_dark", "Dark or light theme", show=False),
        Binding("colon,ctrl+p", "command_palette", "Open the command palette", show=False),
        Binding("question_mark,f1", "show_help", "help", tooltip="List the keys"),
        Binding("q", "quit", "quit", tooltip="Quit"),
        Binding("ctrl+c", "quit", "Quit", show=False, priority=True),
        Binding("ctrl+z", "suspend_process", "Suspend to the shell", show=False, priority=True),
    ]

    markers = var("braille")

    def __init__(
        self, context: Context, markers: str = "braille", entries: Sequence[Entry] = QUESTIONS
    ) -> None:
        # By convention an empty NO_COLOR is unset, but Textual tests only for its presence.
        if os.environ.get("NO_COLOR") == "":
            del os.environ["NO_COLOR"]
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        opens_models = context.source.path is not None and COMPARE in entries
        first_index = entries.index(COMPARE) if opens_models else 0
        self._create_main_screen = partial(MainScreen, context, entries, first_index)
        self.set_reactive(WorkbenchApp.markers, markers)
        self.animation_level = "none"
        supports_rgb = not self.no_color and self.console.color_system in ("256", "truecolor")
        for theme in RGB_THEMES if supports_rgb else ANSI_THEMES:
            self.register_theme(theme)
        self.theme = "dark"

    def get_default_screen(self) -> Screen[None]:
        return self._create_main_screen()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), CONTROL_CHARACTER_FILTER]

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        return iter_palette_commands(screen)

    def get_key_display(self, binding: Binding) -> str:
        """Return `enter` and `ctrl+p` where Textual would abbreviate to `⏎` and `^p`."""
        is_spelled_out = binding.key == "enter" or "+" in binding.key
        return binding.key_display or (binding.key if is_spelled_out else format_key(binding.key))

    def on_mount(self) -> None:
        if not self.is_headless:
            for signal_number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                handler = partial(self.exit, return_code=128 + signal_number)
                asyncio.get_running_loop().add_signal_handler(signal_number, handler)

    async def on_event(self, event: events.Event) -> None:
        """Handle each key to completion before the next.

        A slow connection delivers keys in bursts. If they bubbled through the widgets' message
        queues, they could be reordered, or reach a widget that an earlier key replaces.
        """
        if isinstance(event, events.Key) and not event.is_forwarded and self.app_focus:
            if isinstance(self.screen, MainScreen):
                await self.screen.prepare_for_key()
            if await dispatch_key(self, event):
                return
        await super().on_event(event)

    @on(events.DescendantFocus)
    def disable_cursor_blink(self, event: events.DescendantFocus) -> None:
        """A blinking cursor would write to the terminal while the app is idle."""
        if isinstance(event.widget, Input):
            event.widget.cursor_blink = False

    def action_toggle_markers(self) -> None:
        self.markers = "blocks" if self.markers == "braille" else "braille"

    def action_toggle_dark(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"

    async def action_show_help(self) -> None:
        await self.push_screen(HelpScreen(self.screen))

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, PaletteScreen):
            self.push_screen(PaletteScreen())

    def action_suspend_process(self) -> None:
        """Send SIGTSTP to the process group, as the terminal driver would.

        Textual's version sends SIGSTOP to this process alone. That hangs the terminal under a
        wrapper script, or under `ssh -t HOST stumpwork`, where no shell could resume it. The
        kernel discards SIGTSTP in the latter case.
        """
        if self.is_headless:
            return
        with self.suspend():
            previous_handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.killpg(os.getpgrp(), signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, previous_handler)


def run_workbench(context: Context, markers: str, entries: Sequence[Entry] = QUESTIONS) -> None:
    """Run the app on the current terminal, then exit the process."""
    # Imports and JIT compilation hold the GIL. A 0.2 ms switch interval and higher GC thresholds
    # limit input latency.
    sys.setswitchinterval(0.0002)
    gc.freeze()
    gc.set_threshold(10_000, 5, 100)
    start_hangup_watcher()
    app = WorkbenchApp(context, markers, entries)
    app.run(mouse=False)  # the terminal keeps its own text selection
    sys.stderr.flush()
    exit_process(app.return_code or 0)
