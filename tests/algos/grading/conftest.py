import pytest

from algos.grading.checking import check_function
from algos.grading.discovery import FUNCTION_NAMES, find_submissions
from algos.grading.process import Supervisor


@pytest.fixture
def check_path():
    """Return the result for one function or class of the submission at a path."""

    def check(path, name="myABoost", timeout=120, use_sandbox=True):
        names = FUNCTION_NAMES if name in FUNCTION_NAMES else (name,)
        (submission,), _ = find_submissions([path], names)
        with Supervisor(timeout, use_sandbox) as supervisor:
            return check_function(supervisor, submission, name)

    return check
