"""Displays results grouped by view, with keys to switch views, step and zoom."""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget

from tui.results import Listing, Step, Steps, ViewItem
from tui.widgets.navigation import TabBar
from tui.widgets.pane_container import PaneContainer
from tui.widgets.status import StatusLine, format_exception_message
from tui.widgets.text_panes import Document
from tui.widgets.threads import run_in_thread

STEP_KEYS = Binding.Group("Next, previous step")
JUMP_KEYS = Binding.Group("Ten steps forward, back")
END_KEYS = Binding.Group("First, last step")
VIEW_KEYS = Binding.Group("Next, previous view")
PANE_KEYS = Binding.Group("Next, previous pane")


@dataclass
class StepState:
    """The position within one `Steps` result."""

    index: int = 0
    request: tuple[Steps, int] | None = None  # the most recently requested step
    step: Step | None = None  # the most recently computed step, which may lag behind `index`


class ResultViewer(Widget):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "full_stop", "step(1)", "step", key_display=", .", tooltip="Next step", group=STEP_KEYS
        ),
        Binding("comma", "step(-1)", "Previous step", show=False, group=STEP_KEYS),
        Binding("greater_than_sign", "step(10)", "Ten steps forward", show=False, group=JUMP_KEYS),
        Binding("less_than_sign", "step(-10)", "Ten steps back", show=False, group=JUMP_KEYS),
        Binding("g", f"step({-sys.maxsize})", "First step", show=False, group=END_KEYS),
        Binding("G", f"step({sys.maxsize})", "Last step", show=False, group=END_KEYS),
        Binding("v", "switch_view(1)", "view", tooltip="Next view", group=VIEW_KEYS),
        Binding("V", "switch_view(-1)", "Previous view", show=False, group=VIEW_KEYS),
        Binding("tab", "cycle_focus(1)", "Next pane", show=False, group=PANE_KEYS),
        Binding("shift+tab", "cycle_focus(-1)", "Previous pane", show=False, group=PANE_KEYS),
        Binding("f", "toggle_zoom", "zoom", tooltip="Zoom this pane in or out"),
        Binding("escape", "exit_zoom", "back", tooltip="Zoom this pane in or out"),
    ]

    def __init__(self, placeholder_title: str = "") -> None:
        super().__init__()
        self.items_by_view: dict[str, list[ViewItem]] = {}
        self.panes = PaneContainer()
        self._tab_bar = TabBar()
        self._caption = StatusLine(multiline=True, id="caption")
        self._placeholder = Listing(name="placeholder", title=placeholder_title, view="", text="")
        self._stale_views: Collection[str] = ()
        self._selected_view: str | None = None
        self._view_before_toggle: str | None = None
        self._step_states: dict[str, StepState] = {}
        self._last_step_view = ""

    def compose(self) -> ComposeResult:
        yield from (self._tab_bar, self._caption, self.panes)

    def on_mount(self) -> None:
        self._update_view()

    @property
    def active_view(self) -> str:
        """The selected view if it exists, or else the first view that is not a document."""
        if self._selected_view in self.items_by_view:
            return self._selected_view
        return next((view for view in self.items_by_view if not self._is_document(view)), "")

    def set_items(self, items: Sequence[ViewItem], stale_views: Collection[str] = ()) -> None:
        """Replace all items. `stale_views` are marked as belonging to an earlier run."""
        self.items_by_view, self._stale_views = {}, stale_views
        for item in items:
            # A view holds at most one `Steps`; any further one gets a view of its own.
            needs_own_view = isinstance(item, Steps) and self._get_steps(item.view)
            view = item.name if needs_own_view else item.view
            self.items_by_view.setdefault(view, []).append(item)
        self._update_view()

    def select_view(self, view: str | None) -> None:
        self._selected_view = view
        self.panes.scroll_home(animate=False)
        self._update_view()

    def toggle_view(self, view: str) -> None:
        """Select the document `view`, or return to the results if it is already active."""
        if self.active_view == view:
            self.select_view(self._view_before_toggle)
            return
        if not self._is_document(self.active_view):
            self._view_before_toggle = self._selected_view
        self.select_view(view)

    def _is_document(self, view: str) -> bool:
        return any(isinstance(item, Document) for item in self.items_by_view.get(view, ()))

    def _get_steps(self, view: str) -> Steps | None:
        items = self.items_by_view.get(view, ())
        return next((item for item in items if isinstance(item, Steps) and item.count), None)

    def _update_view(self) -> None:
        view, views = self.active_view, list(self.items_by_view)
        items = [item for item in self.items_by_view.get(view, ()) if not isinstance(item, Steps)]
        caption = Content()
        if steps := self._get_steps(view):
            state = self._request_step(view, steps)
            position = f"{state.index + 1:,} of {steps.count:,}"
            caption = Content.assemble((position, "bold $accent"), "  ", (steps.title, "bold"))
            if state.step:
                caption += Content("\n" + state.step.caption)
                items += state.step.displays
        active_index = views.index(view) if view in views else None
        self._tab_bar.set_tabs(views, active_index, self._stale_views)
        self._caption.set_text(caption)
        self.panes.show_view(view, items or [self._placeholder], views)
        self.refresh_bindings()

    def _request_step(self, view: str, steps: Steps) -> StepState:
        """Start computing the current step of `view`, unless it is already requested."""
        self._last_step_view = view
        state = self._step_states.setdefault(view, StepState())
        state.index = min(state.index, steps.count - 1)
        if state.request != (steps, state.index):
            state.request = steps, state.index
            work: Callable[[], Any] = partial(self._compute_step, state, *state.request)
            self.run_worker(work, group=f"step {view}", description="step", exclusive=True)
        return state

    async def _compute_step(self, state: StepState, steps: Steps, index: int) -> None:
        try:
            state.step = await run_in_thread(partial(steps.step, index))
        except Exception as error:
            state.step = Step(f"✗ {format_exception_message(error)}", ())
        self._update_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "step":
                return any(map(self._get_steps, self.items_by_view))
            case "switch_view":
                return len(self.items_by_view) > 1 or self.active_view not in self.items_by_view
            case "exit_zoom":
                return self.panes.zoomed
        return True

    def action_switch_view(self, offset: int) -> None:
        if views := list(self.items_by_view):
            index = views.index(self.active_view) + offset if self.active_view in views else 0
            self.select_view(views[index % len(views)])

    def action_step(self, offset: int) -> None:
        candidate_views = (self.active_view, self._last_step_view, *self.items_by_view)
        view = next(filter(self._get_steps, candidate_views))
        # From another view, the first single step only selects the view, at its first step.
        if view == self.active_view or abs(offset) > 1 or view in self._step_states:
            state = self._step_states.setdefault(view, StepState())
            state.index = max(0, state.index + offset)
        self.select_view(view)

    def action_cycle_focus(self, offset: int) -> None:
        self.panes.cycle_focus(offset)

    def action_toggle_zoom(self) -> None:
        self.panes.zoomed = not self.panes.zoomed

    def action_exit_zoom(self) -> None:
        self.panes.zoomed = False
