"""The dialog that asks which table to predict, and what to write."""

from pathlib import Path
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from algos.errors import InputError
from tui.kinds import Boolean, File
from tui.screens.dialogs import Dialog
from tui.widgets.status import StatusLine, format_error_text

FIELD_LABELS = ("table", "id column", "submission", "output")
HELP = "submission yes: only the id and the prediction, under the target's name."


class PredictionRequest(NamedTuple):
    table_path: Path
    id_column: str | None
    submission: bool
    output_path: Path


class PredictionDialog(Dialog[PredictionRequest | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,down", "switch_field(1)", "next", key_display="tab", priority=True),
        Binding("shift+tab,up", "switch_field(-1)", "Previous field", show=False, priority=True),
        Binding("enter", "submit", "predict", priority=True),
        Binding("escape", "dismiss(None)", "back"),
    ]

    def __init__(self, previous: PredictionRequest | None, default_id: str) -> None:
        super().__init__("Predict a table with the best model, fitted to all rows", HELP)
        texts = ["", default_id, "no", "predictions.csv"]
        if previous:
            table_path, id_column, submission, output_path = previous
            texts = [
                str(table_path),
                id_column or "",
                Boolean().format(submission),
                str(output_path),
            ]
        self._inputs = [Input(text, select_on_focus=False) for text in texts]
        self._active_index = 0
        self._status_label = StatusLine(multiline=True)

    def compose_body(self) -> ComposeResult:
        for label, field in zip(FIELD_LABELS, self._inputs, strict=True):
            yield Horizontal(Label(label), field)
        yield self._status_label

    def on_mount(self) -> None:
        self._status_label.set_text(HELP)
        self.action_switch_field(0)

    def action_switch_field(self, offset: int) -> None:
        self._inputs[self._active_index].action_end()
        self._active_index = (self._active_index + offset) % len(self._inputs)
        self.set_focus(self._inputs[self._active_index])
        self._inputs[self._active_index].select_all()

    def action_submit(self) -> None:
        table, id_column, submission, output = (field.value.strip() for field in self._inputs)
        try:
            if not (table and output):
                raise InputError("the table and the output must not be empty")
            arguments = id_column or None, Boolean().parse(submission), File().parse(output)
            self.dismiss(PredictionRequest(File().parse(table), *arguments))
        except InputError as error:
            self._status_label.set_text(format_error_text(str(error)))
