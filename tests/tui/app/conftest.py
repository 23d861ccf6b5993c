import pytest

from tests.support.app_driver import run_app
from tests.support.fake_questions import RunControl, make_fake_entries


@pytest.fixture(autouse=True)
def truecolor_environment(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLORTERM", "truecolor")


@pytest.fixture
def control():
    control = RunControl()
    yield control
    control.unblock.set()


@pytest.fixture
async def driver(truecolor_environment, control):
    """The app at 80×24 on three fake questions, after the first has run."""
    async with run_app(make_fake_entries(control)) as driver:
        yield driver
