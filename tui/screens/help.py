"""The key help and the command palette, both generated from a screen's active bindings."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.command import CommandList, CommandPalette
from textual.screen import ModalScreen, Screen
from textual.widgets import KeyPanel

from tui.widgets.file_picker import can_move_by_page


def get_app_bindings(screen: Screen[Any]) -> list[ActiveBinding]:
    """Return the active bindings, other than the cursor keys that Textual's classes define.

    Each has its full description, and no `key_display` that summarizes several keys.
    """
    return [
        active._replace(
            binding=replace(
                active.binding,
                description=active.binding.tooltip or active.binding.description,
                tooltip="",
                key_display=None,
            )
        )
        for active in screen.active_bindings.values()
        if not _is_inherited_from_textual(active)
    ]


def _is_inherited_from_textual(active: ActiveBinding) -> bool:
    return any(
        (inherited.key, inherited.description) == (active.binding.key, active.binding.description)
        for base in type(active.node).__mro__
        if base.__module__.startswith("textual.")
        for inherited in Binding.make_bindings(vars(base).get("BINDINGS", ()))
    )


def iter_palette_commands(screen: Screen[Any]) -> Iterator[SystemCommand]:
    bindings_by_description = defaultdict(list)
    for active in get_app_bindings(screen):
        if active.binding.action != "command_palette":
            bindings_by_description[active.binding.description].append(active)
    for description, group in bindings_by_description.items():
        keys = " ".join(screen.app.get_key_display(active.binding) for active in group)
        callback = partial(screen.app.run_action, group[0].binding.action, group[0].node)
        yield SystemCommand(f"{description}  ({keys})", "", callback)


class PaletteScreen(CommandPalette):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command_list" or can_move_by_page(self.query_one(CommandList))


class HelpScreen(ModalScreen[None]):
    """Textual's `KeyPanel` for another screen, made modal so that the arrow keys scroll it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,question_mark,f1,q,enter", "dismiss", "back"),
    ]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__()
        self._listed_bindings: dict[str, ActiveBinding] = {}
        for active in get_app_bindings(screen):
            binding = active.binding
            text = binding.group.description if binding.group else binding.description
            # `KeyPanel` has a section for each node, and a row for each action.
            binding = replace(binding, action=text, description=text)
            self._listed_bindings[binding.key] = ActiveBinding(self, binding, enabled=True)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The bindings that `KeyPanel` lists. Key dispatch does not read this property."""
        return self._listed_bindings

    def compose(self) -> ComposeResult:
        panel = KeyPanel()
        panel.can_focus = True
        panel.border_title = "Keys of this view"
        panel.border_subtitle = "↑↓ scroll · esc back"
        yield panel

    def on_mount(self) -> None:
        self.set_focus(self.query_one(KeyPanel))
