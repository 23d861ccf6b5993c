"""Textual's `Tabs` and `Footer`, adapted to fit one row of a narrow terminal."""

from collections.abc import Collection, Sequence
from typing import Any

from rich.cells import cell_len
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Tab, Tabs

from tui.widgets.textual_internals import relabel_footer_keys

TAB_KEYS = "1234567890"
SUPERSCRIPT_DIGITS = str.maketrans(TAB_KEYS, "¹²³⁴⁵⁶⁷⁸⁹⁰")
FOOTER_KEY_GAP = 2  # the margin of `FooterKey` in app.tcss
# Binding descriptions, in the order in which a narrow footer omits them.
OPTIONAL_FOOTER_KEYS = ("command", "report", "zoom", "checks", "notes", "save", "open")


class TabBar(Tabs, can_focus=False):
    """One row of tabs. As the width shrinks, it drops padding, then margins, and then scrolls."""

    def __init__(self, names: Sequence[str] = ("",), *, numbered: bool = False) -> None:
        # Tabs are relabelled and hidden, never removed, because removal is asynchronous.
        self._tab_pool = [Tab(Content(name)) for name in names]
        super().__init__(*self._tab_pool)
        self._names = list(names)
        self._keys = TAB_KEYS if numbered else ""
        self._update_labels()  # before mounting, which avoids restyling every tab

    def set_tabs(
        self, names: Sequence[str], active_index: int | None, stale_names: Collection[str] = ()
    ) -> None:
        while len(self._tab_pool) < len(names):
            self._tab_pool.append(Tab(""))
            self.add_tab(self._tab_pool[-1])
        for index, tab in enumerate(self._tab_pool):
            tab.set_class(index >= len(names), "-hidden")
            tab.set_class(index < len(names) and names[index] in stale_names, "-stale")
        self._names = list(names)
        self._update_labels()
        self.active = "" if active_index is None else self._tab_pool[active_index].id or ""

    def on_resize(self) -> None:
        self._update_labels()

    def _update_labels(self) -> None:
        width = self.app.size.width
        keyed_names = [(self._keys[i : i + 1], name) for i, name in enumerate(self._names)]
        labels = [f" {key} {name} " if key else f" {name} " for key, name in keyed_names]
        has_margins = False
        if sum(map(cell_len, labels)) > width:
            labels = [key.translate(SUPERSCRIPT_DIGITS) + name for key, name in keyed_names]
            # Without margins, the superscript keys separate the names.
            has_keys = len(labels) <= len(self._keys)
            has_margins = not has_keys or sum(map(cell_len, labels)) + len(labels) <= width
        self.set_class(has_margins, "-compact")
        for tab, label in zip(self._tab_pool, labels, strict=False):
            if tab.label_text != label:
                tab.label = Content(label)


class KeyFooter(Footer):
    """A `Footer` that omits keys until the rest fit, and repaints only when they change."""

    def __init__(self) -> None:
        super().__init__(show_command_palette=False, compact=True)
        self._visible_keys: dict[str, str] = {}

    def on_resize(self) -> None:
        self.bindings_changed(self.screen)

    def bindings_changed(self, screen: Screen[Any]) -> None:
        if self._visible_keys:
            self._update_keys()
        else:
            self.call_after_refresh(self._update_keys)  # mounting must not delay the first frame

    def _update_keys(self) -> None:
        if not self.is_attached:  # a key burst can dismiss the screen before its first refresh
            return
        visible_keys = self._select_visible_keys()
        if visible_keys != self._visible_keys:
            self._visible_keys = visible_keys
            relabel_footer_keys(self, visible_keys)

    def _select_visible_keys(self) -> dict[str, str]:
        """Map descriptions to key displays. The last two, help and quit, are never omitted."""
        keys: dict[str, str] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show:
                key_display = self.app.get_key_display(active.binding)
                keys.setdefault(active.binding.description, key_display)
        for description in (*OPTIONAL_FOOTER_KEYS, *reversed(list(keys)[:-2])):
            width = sum(cell_len(f"{key} {text}") + FOOTER_KEY_GAP for text, key in keys.items())
            if width <= self.app.size.width:
                break
            keys.pop(description, None)
        return keys
