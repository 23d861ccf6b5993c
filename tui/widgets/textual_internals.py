"""Every use of Textual's private API. Review this module when upgrading Textual."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.widgets import DataTable, Footer, Input
from textual.widgets._footer import FooterKey
from textual.widgets.data_table import RowKey


async def dispatch_key(app: App[Any], event: events.Key) -> bool:
    """Run the key's binding, or type it into the focused `Input`, bypassing the message queues.

    Return False if neither applies.
    """
    for priority in (True, False):
        if await app._check_bindings(event.key, priority):
            return True
    if isinstance(app.focused, Input) and event.is_printable and event.character:
        app.focused.replace(event.character, *app.focused.selection)
        return True
    return False


def add_binding(node: DOMNode, binding: Binding) -> None:
    """Bind a key on one instance. The public API has only class-level and app-level bindings."""
    node._bindings.key_to_bindings[binding.key] = [binding]


def relabel_footer_keys(footer: Footer, key_displays: Mapping[str, str]) -> None:
    """Display `key_displays`, which is keyed by description, reusing the footer's key widgets.

    `Footer` itself remounts every widget, which nearly doubles the latency of a key press.
    """
    widgets = list(footer.query(FooterKey))
    new_widgets = [FooterKey("", "", "", "") for _ in range(len(key_displays) - len(widgets))]
    for widget in widgets[len(key_displays) :]:
        widget.display = False
    for widget, label in zip(widgets + new_widgets, key_displays.items(), strict=False):
        widget.description, widget.key_display = label
        widget.display = True
        widget.refresh(layout=True)
    footer.mount_all(new_widgets)


class FixedWidthDataTable(DataTable[Text]):
    """A `DataTable` whose columns all have explicit widths, so that no cell is measured."""

    def _update_dimensions(self, new_rows: Iterable[RowKey]) -> None:
        super()._update_dimensions(())
