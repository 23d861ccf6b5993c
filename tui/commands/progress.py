"""Running a computation on a background thread, with a progress bar on standard error."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.text import Text

from algos.runtime.cancellation import CancellationToken, start_daemon_thread
from algos.text import replace_control_characters
from tui.results import Progress

PROGRESS_DELAY_SECONDS = 1.0
REFRESH_INTERVAL_SECONDS = 0.2
BAR_WIDTH = 20


def run_with_progress(results: Iterable[object]) -> None:
    """Consume `results`, and display the `Progress` items among them if that takes long.

    The main thread only waits, because Python runs no signal handler during a compiled call.
    """
    progress = Progress("working")

    def consume_results() -> None:
        nonlocal progress
        for result in results:
            if isinstance(result, Progress):
                progress = result

    token = CancellationToken()
    try:
        future = start_daemon_thread(consume_results, token)
        if sys.stderr.isatty() and wait([future], PROGRESS_DELAY_SECONDS).not_done:
            _display_progress(future, lambda: progress)
        future.result()
    finally:
        token.set()


def _display_progress(future: Future[None], get_progress: Callable[[], Progress]) -> None:
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        while wait([future], REFRESH_INTERVAL_SECONDS).not_done:
            line = Text(_format_progress(get_progress()), no_wrap=True, overflow="ellipsis")
            if line != live.renderable:
                live.update(line, refresh=True)


def _format_progress(progress: Progress) -> str:
    text = replace_control_characters(progress.text)
    if not progress.total:
        return f"{text}…"
    filled_width = BAR_WIDTH * min(progress.done, progress.total) // progress.total
    return f"{'█' * filled_width:░<{BAR_WIDTH}} {text}"
