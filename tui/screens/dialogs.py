"""Modal dialogs at the bottom of the screen."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from algos.errors import InputError
from tui.widgets.navigation import KeyFooter
from tui.widgets.status import StatusLine, format_error_text, format_exception_message


class Dialog[T](ModalScreen[T]):
    def __init__(self, heading: str, text: str) -> None:
        super().__init__()
        self._heading, self._text = heading, text

    def compose(self) -> ComposeResult:
        with Vertical() as container:
            container.border_title = Content(self._heading)
            yield from self.compose_body()
        yield KeyFooter()

    def compose_body(self) -> ComposeResult:
        yield Static(Content(self._text))


class MessageDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,y,q", "dismiss", "back")]


class ConfirmDialog(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "yes"),
        Binding("n,escape,enter,q", "dismiss(False)", "no"),
    ]


class InputDialog[T](Dialog[T | None]):
    """Dismisses with the result of `parse`, or with None. Stays open if `parse` raises."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "confirm", priority=True),
        Binding("escape", "dismiss(None)", "back"),
    ]

    def __init__(self, heading: str, text: str, parse: Callable[[str], T]) -> None:
        super().__init__(heading, text)
        self._parse = parse
        self._input = Input(text, select_on_focus=False)
        self._error_label = StatusLine(multiline=True)

    def compose_body(self) -> ComposeResult:
        yield from (self._input, self._error_label)

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self._input.select_all()

    def action_submit(self) -> None:
        try:
            self.dismiss(self._parse(self._input.value))
        except InputError as error:
            self._error_label.set_text(format_error_text(format_exception_message(error)))
