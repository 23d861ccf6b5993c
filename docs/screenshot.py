"""Generate docs/screenshot.svg: python docs/screenshot.py"""

import asyncio
import os
import re
from pathlib import Path

from tui.app import WorkbenchApp
from tui.question import Context

SIZE = (144, 32)
WEB_FONTS = re.compile(r"\s*@font-face \{.*?\}", re.DOTALL)  # the SVG must make no requests


async def main() -> None:
    os.environ.pop("NO_COLOR", None)
    os.environ.update(TERM="xterm-256color", COLORTERM="truecolor")
    app = WorkbenchApp(Context())
    async with app.run_test(size=SIZE) as pilot:
        await pilot.pause(0.5)
        await app.workers.wait_for_complete()
        await pilot.pause(0.5)
        svg = WEB_FONTS.sub("", app.export_screenshot(simplify=True))
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
