import subprocess
import sys
from dataclasses import replace
from itertools import islice

import pytest

from algos.errors import InputError
from tests.support.fake_questions import Parameters, make_fake_entries
from tui.question import Context
from tui.runs import RunState, RunStatus

ALL_VIEWS = {"Errors", "Grid", "Surface", "Mixed", "Steps"}


@pytest.fixture
def state():
    return RunState()


@pytest.fixture
def start_run(state, control):
    """Starts a run with the given parameters, and consumes `result_count` of its results."""

    def start(result_count=None, **values):
        state.request_run()
        run = state.start_run(make_fake_entries(control)[0], Parameters(**values), Context())
        list(islice(run.run(), result_count))
        return run

    return start


@pytest.fixture
def completed_run(state, start_run):
    run = start_run()
    state.complete_run()
    return run


def get_views(state):
    return {item.view for item in state.get_view_items()}


def test_runs_module_is_independent_of_textual():
    script = "import sys, tui.runs; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_run_state_advances_from_idle_to_completed(state, start_run):
    assert (state.status, state.is_busy) == (RunStatus.IDLE, False)
    state.request_run()
    assert (state.status, state.get_progress().text) == (RunStatus.LOADING, "loading")
    run = start_run()
    assert (state.status, state.get_progress().text) == (RunStatus.RUNNING, "fold 2 of many")
    assert state.get_dataset_headline().startswith("boston.csv")
    assert state.is_busy and not state.displays_completed_run
    state.complete_run()
    assert state.status is RunStatus.COMPLETED and state.displays_completed_run
    assert state.displayed_run is run and get_views(state) == ALL_VIEWS


def test_poll_results_reports_each_change_except_progress(state, start_run):
    results = start_run(result_count=0).run()
    changes = [(state.poll_results(), state.poll_results()) for _ in islice(results, 4)]
    assert changes == [(True, False)] * 3 + [(False, False)]


def test_run_state_displays_stale_views_until_replaced(state, start_run, completed_run):
    start_run(result_count=1)
    state.poll_results()
    assert state.displayed_run is completed_run and state.get_stale_views() == ALL_VIEWS
    run = start_run(result_count=3)
    state.poll_results()
    assert state.displayed_run is run and get_views(state) == ALL_VIEWS
    assert state.get_stale_views() == ALL_VIEWS - {"Errors"}


def test_cancel_displays_only_partial_results(state, start_run, completed_run):
    start_run(result_count=3)
    state.cancel()
    assert state.status is RunStatus.CANCELLED and not state.displays_completed_run
    assert (get_views(state), state.get_stale_views()) == ({"Errors"}, set())


def test_fail_run_restores_completed_run_after_input_error(state, start_run, completed_run):
    run = start_run(result_count=3, folds=3)
    state.fail_run(InputError("invalid"))
    assert state.status is RunStatus.FAILED and state.displayed_run is completed_run
    assert state.get_accepted_parameters(run.parameters) == Parameters()


def test_fail_run_keeps_partial_results_after_internal_error(state, start_run, completed_run):
    run = start_run(result_count=3, folds=3)
    state.fail_run(error := ZeroDivisionError())
    assert state.error is error and state.displayed_run is run
    assert state.get_accepted_parameters(run.parameters) == replace(Parameters(), folds=3)
    start_run(result_count=1)
    state.poll_results()
    assert state.error is None


def test_retained_line_survives_rerun_with_same_parameters(state, start_run, completed_run):
    for _ in range(2):
        start_run(slope=0.3)
        state.complete_run()
        line = state.get_view_items()[0].layers[-1]
        assert (line.label, line.style, line.y[0]) == ("test before", "muted", 1.2)


def test_retained_line_is_omitted_if_curve_is_unchanged(state, start_run, completed_run):
    start_run(folds=3)
    state.complete_run()
    assert [line.label for line in state.get_view_items()[0].layers] == ["train", "test"]
