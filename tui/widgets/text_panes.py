"""Scrolling text panes, for listings and for documents such as the notes."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import RenderableType
from rich.segment import Segment, SegmentLines
from textual import work
from textual.content import Content
from textual.geometry import Size
from textual.widgets import Log, RichLog

from tui.results import Listing, ViewItem
from tui.widgets.status import format_exception_message
from tui.widgets.threads import run_in_thread

MIN_DOCUMENT_WIDTH = 20
MAX_DOCUMENT_WIDTH = 100
BORDER_TITLE_PADDING = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class Document(ViewItem):
    """Rich text that the app itself adds to a tab."""

    render: Callable[[int], RenderableType]  # takes a width; called off the UI thread


class ListingPane(Log):
    def __init__(self) -> None:
        super().__init__(auto_scroll=False)
        self.preferred_size = Size(0, 0)
        self._listing: Listing | None = None

    def set_item(self, listing: Listing) -> None:
        if listing is self._listing:
            return
        self._listing = listing
        self.border_title = Content(listing.title)
        self.clear().write(listing.text).refresh()
        text_width, line_count = self.virtual_size
        width = max(text_width + 1, cell_len(listing.title) + BORDER_TITLE_PADDING)
        self.preferred_size = Size(width, line_count + 1)


class DocumentPane(RichLog):
    preferred_size = None

    def __init__(self) -> None:
        super().__init__(min_width=0, auto_scroll=False)
        self._document: Document | None = None
        self._render_request: tuple[Document, int] | None = None

    def set_item(self, document: Document) -> None:
        self._document = document
        self.border_title = Content(document.title)
        self._request_render()

    def on_resize(self) -> None:  # type: ignore[override]
        self._request_render()

    def _request_render(self) -> None:
        width = min(self.size.width - 1, MAX_DOCUMENT_WIDTH)
        if self._document and width > 0 and (self._document, width) != self._render_request:
            self._render_request = self._document, width
            self._render_document(self._document, max(width, MIN_DOCUMENT_WIDTH))

    @work(exclusive=True, description="render document")
    async def _render_document(self, document: Document, width: int) -> None:
        console = self.app.console
        options = console.options.update_width(width)
        try:
            lines = await run_in_thread(
                lambda: console.render_lines(document.render(width), options, pad=False)
            )
        except Exception as error:
            lines = [[Segment(format_exception_message(error))]]
        self.clear().write(SegmentLines(lines, new_lines=True), width=width)
