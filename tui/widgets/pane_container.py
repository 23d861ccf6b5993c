"""The container that creates, lays out and focuses a pane for each item of a view."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from textual.geometry import NULL_OFFSET, NULL_SPACING, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.reactive import var
from textual.widget import Widget

from tui.results import Figure, Grid, Listing, Pattern, Surface, Table, ViewItem
from tui.widgets.pane_layout import layout_panes
from tui.widgets.plot_panes import GridPane, PlotPane, SurfacePane
from tui.widgets.table_pane import TablePane
from tui.widgets.text_panes import Document, DocumentPane, ListingPane

type Pane = TablePane | PlotPane | ListingPane | DocumentPane

# In order of priority for the initial focus: panes that handle more keys come first.
PANE_CLASSES: dict[type, type[Pane]] = {
    Surface: SurfacePane,
    Grid: GridPane,
    Table: TablePane,
    Listing: ListingPane,
    Document: DocumentPane,
    Figure: PlotPane,
    Pattern: PlotPane,
}


class PaneKey(NamedTuple):
    view: str
    item_type: type
    name: str


class PaneLayout(Layout):
    name = "panes"

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        assert isinstance(parent, PaneContainer)
        panes = [pane for pane in parent.view_panes if pane in children]
        if len(panes) == 1 and not isinstance(panes[0], TablePane):
            regions = [size.region]
        else:
            regions = layout_panes([pane.preferred_size for pane in panes], size)
        return [
            WidgetPlacement(region, NULL_OFFSET, NULL_SPACING, pane)
            for region, pane in zip(regions, panes, strict=True)
        ]


PANE_LAYOUT = PaneLayout()


class PaneContainer(Widget):
    """Displays one view. Panes of other views are hidden, which preserves their cursors."""

    zoomed = var(False, init=False, bindings=True)  # whether only the active pane is visible

    def __init__(self) -> None:
        super().__init__()
        self.view_panes: list[Pane] = []
        self._view = ""
        self._panes: dict[PaneKey, Pane] = {}
        self._selected_panes: dict[str, Pane] = {}  # by view; set only by `cycle_focus`
        self._layout_inputs: list[tuple[Pane, Size | None]] = []

    @property
    def layout(self) -> Layout:
        return PANE_LAYOUT

    @property
    def active_pane(self) -> Pane | None:
        """The pane that receives the focus when the container does."""
        if (selected := self._selected_panes.get(self._view)) in self.view_panes:
            return selected
        priority = list(PANE_CLASSES.values())
        return min(self.view_panes, key=lambda pane: priority.index(type(pane)), default=None)

    def show_view(self, view: str, items: Sequence[ViewItem], all_views: Collection[str]) -> None:
        """Display `items` as `view`, and remove the panes of views not in `all_views`."""
        items_by_key: dict[PaneKey, Any] = {
            PaneKey(view, type(item), item.name): item for item in items
        }
        obsolete_panes = [
            self._panes.pop(key)
            for key in list(self._panes)
            if key not in items_by_key and (key.view == view or key.view not in all_views)
        ]
        for key, item in items_by_key.items():
            if key not in self._panes:
                self._panes[key] = PANE_CLASSES[key.item_type]()
                self.mount(self._panes[key])
            self._panes[key].set_item(item)
        self._view, self.view_panes = view, [self._panes[key] for key in items_by_key]
        self._update_visibility()
        for pane in obsolete_panes:
            pane.remove()

    def cycle_focus(self, offset: int) -> None:
        if self.active_pane:
            index = self.view_panes.index(self.active_pane) + offset
            self._selected_panes[self._view] = self.view_panes[index % len(self.view_panes)]
            self._update_visibility()
            self.focus_active_pane()

    def focus_active_pane(self) -> None:
        self.screen.set_focus(self.active_pane, scroll_visible=False)
        if self.active_pane and self._view in self._selected_panes:
            self.scroll_to_widget(self.active_pane, animate=False)

    def watch_zoomed(self, zoomed: bool) -> None:
        self.screen.set_class(zoomed, "-zoomed")
        self._update_visibility()

    def _update_visibility(self) -> None:
        visible_panes = [p for p in self.view_panes if not self.zoomed or p is self.active_pane]
        had_focus = self.screen.focused in self.children
        for pane in self._panes.values():
            pane.display = pane in visible_panes
        for pane in visible_panes:
            pane.set_class(len(visible_panes) > 1, "-has-siblings")
        if had_focus and self.screen.focused is not self.active_pane:
            self.focus_active_pane()
        layout_inputs = [(pane, pane.preferred_size) for pane in visible_panes]
        if layout_inputs != self._layout_inputs:
            self._layout_inputs = layout_inputs
            self.refresh(layout=True)
