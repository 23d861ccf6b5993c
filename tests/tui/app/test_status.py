from dataclasses import fields

import pytest
from rich.console import Console

from algos.errors import InputError
from algos.tables import Source
from tests.support.fake_questions import Parameters
from tui.parameters import get_parameter_specs
from tui.results import Reading
from tui.runs import QuestionRun
from tui.screens.open_table import OpenTableScreen
from tui.widgets.run_summary import make_checks_document
from tui.widgets.status import SOURCE_CONTROLS, format_exception_message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set `target`.", "Set target (press o, tab, t)."),
        ("Set `header=True`.", "Set header yes (press o, tab, h)."),
        ("Try `cuts=90`.", "Try cuts 90 (press o, tab, c)."),
        ("Use `group=none`.", "Use group none (press o, tab, G)."),
        ("`first_extra=2` needs `behavior`", "first extra 2 needs mode"),
        ("The column `age` is empty.", "The column `age` is empty."),
    ],
)
def test_format_exception_message_rewrites_parameter_references(message, expected):
    specs = get_parameter_specs(Parameters)
    assert format_exception_message(InputError(message), specs) == expected


def test_source_controls_match_open_table_bindings():
    controls = {(binding.description, binding.key) for binding in OpenTableScreen.BINDINGS}
    assert set(SOURCE_CONTROLS.values()) <= controls
    assert {field.name for field in fields(Source)} - SOURCE_CONTROLS.keys() == {"path"}


def test_checks_document_rewrites_references_in_dataset_description():
    run = QuestionRun(None, None, None, {(Reading, "reading"): Reading("", "Use `keep`.")})
    console = Console(width=80)
    with console.capture() as capture:
        console.print(make_checks_document(run, None).render(80))
    assert "Use in/out (press o, tab, space)." in capture.get()
