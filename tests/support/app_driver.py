"""Drives a headless app with key presses, and reads its screen."""

import asyncio
import time
from collections import defaultdict
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from tests.support.terminal import TIMEOUT_SECONDS
from tui.app import WorkbenchApp
from tui.question import Context


class AppDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def tab(self):
        return self.app.screen_stack[0].active_tab

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    def press_keys(self, *keys):
        """Send `keys` in one burst. Each is a key name, a character, or a list of characters."""
        for key in keys:
            if isinstance(key, list):
                self.press_keys(*key)
            elif len(key) == 1:
                self.app.post_message(events.Key(_character_to_key(key), key))
            else:
                self.app.post_message(events.Key(key, None))

    async def wait_until(self, predicate):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not predicate():
            assert self.app.is_running and time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)

    async def wait_for_text(self, *texts):
        await self.wait_until(lambda: all(text in self.text for text in texts))

    async def wait_for_no_text(self, text):
        await self.wait_until(lambda: text not in self.text)

    async def press_and_wait(self, *keys, expected):
        self.press_keys(*keys)
        await self.wait_for_text(expected)

    async def wait_until_idle(self):
        """Wait until no run or worker is active, and three successive screens are equal."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        previous_strips, stable_count = None, 0
        while stable_count < 2:
            assert self.app.is_running and time.monotonic() < deadline, self.text
            await self.pilot.pause(0.03)
            is_busy = self.tab.state.is_busy or not all(w.is_finished for w in self.app.workers)
            strips = None if is_busy else self.strips
            stable_count = stable_count + 1 if strips and strips == previous_strips else 0
            previous_strips = strips

    async def select_tab(self, index):
        await self.app.screen.run_action(f"select_tab({index})")
        await self.wait_until_idle()

    def format_snapshot(self, excluded_rows=()):
        """Return the screen's text, then the column ranges of each style in each row."""
        text_lines, style_lines = [], []
        for y, strip in enumerate(self.strips):
            if y in excluded_rows:
                continue
            text_lines.append(strip.text.rstrip())
            ranges_by_style, x = defaultdict(list), 0
            for segment in strip.simplify():
                if segment.text.strip():
                    ranges = ranges_by_style[str(segment.style)]
                    start = ranges.pop()[0] if ranges and ranges[-1][1] == x else x
                    ranges.append((start, x + segment.cell_length))
                x += segment.cell_length
            style_lines += [
                f"row {y}, {style}: {' '.join(f'{start}:{end}' for start, end in ranges)}"
                for style, ranges in ranges_by_style.items()
            ]
        return "\n".join([*text_lines, "", *style_lines, ""])


@asynccontextmanager
async def run_app(entries, size=(80, 24)):
    """Yield a driver for a new app, once its first tab has run."""
    async with WorkbenchApp(Context(), entries=entries).run_test(size=size) as pilot:
        driver = AppDriver(pilot)
        await driver.wait_until_idle()
        yield driver
