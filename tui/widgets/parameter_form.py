"""A question's parameters as inline text, with one `Input` overlaid on the active field."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from rich.cells import cell_len
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from algos.errors import InputError
from tui.kinds import Boolean, Choice, Integer, Number, Text
from tui.parameters import ParameterSpec, get_parameter_specs
from tui.widgets.status import StatusLine, format_error_text, format_exception_message

FIELD_GAP = 2
MIN_INPUT_WIDTH = 6
MAX_VALUE_WIDTH = 28
OVERFLOW_LABEL_WIDTH = len("+10 more")
MIN_HEIGHT_FOR_TWO_ROWS = 30


def get_choices(spec: ParameterSpec) -> tuple[str, ...]:
    """Return the texts through which the up and down keys cycle, if any."""
    match spec.kind:
        case Choice(choices) | Text(suggestions=choices) if choices:
            default = spec.format(spec.default)
            return choices if default in choices else (default, *choices)
        case Boolean():
            return ("no", "yes")
    return ()


def step_value(spec: ParameterSpec, text: str, direction: int) -> str:
    """Return `text` one step up (`direction=1`) or down (`direction=-1`), within its limits.

    Raise `InputError` if the field is numeric and `text` does not parse.
    """
    if choices := get_choices(spec):
        index = choices.index(text) + direction if text in choices else 0
        return choices[index % len(choices)]
    match kind := spec.kind:
        case Integer():
            step: float = 1
        case Number(step=float() | int() as step):
            pass
        case _:
            return text
    value = spec.parse(text)
    new_value = 0 if value is None else round(value + direction * step, 12)
    new_value = min(max(new_value, kind.minimum), kind.maximum)
    if isinstance(kind, Number) and kind.positive and new_value <= 0:
        return text
    return spec.format(new_value)


class FieldList(Static):
    """Pairs of label and value, wrapped like words."""

    def set_fields(self, fields: list[tuple[Content, Content]], max_rows: int) -> list[Region]:
        """Display the fields that fit in `max_rows`, and return the regions of their values."""
        rows, value_regions = [Content()], []
        for index, (label, value) in enumerate(fields):
            is_last_row = len(rows) == max_rows
            end_x = rows[-1].cell_length + label.cell_length + 1 + value.cell_length
            if is_last_row and index < len(fields) - 1:
                end_x += FIELD_GAP + OVERFLOW_LABEL_WIDTH
            if rows[-1] and end_x > self.size.width:
                if is_last_row:
                    rows[-1] += Content.styled(f"+{len(fields) - index} more", "$text-muted")
                    break
                rows.append(Content())
            rows[-1] += label + " "
            value_regions.append(Region(rows[-1].cell_length, len(rows) - 1, value.cell_length, 1))
            rows[-1] += value + " " * FIELD_GAP
        self.styles.height = len(rows)
        self.update(Content("\n").join(row.rstrip() for row in rows), layout=False)
        return value_regions


class ParameterForm(Widget):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "switch_field(1)", "next", tooltip="Next field"),
        Binding("shift+tab", "switch_field(-1)", "Previous field", show=False),
        Binding(
            "up", "step_value(1)", "change", key_display="↑↓", tooltip="Increase", priority=True
        ),
        Binding("down", "step_value(-1)", "Decrease", show=False, priority=True),
        Binding("enter", "submit", "run", tooltip="Run, and close the form", priority=True),
        Binding("escape", "stop_editing", "back", tooltip="Discard the edit"),
    ]

    class Changed(Message):
        """`values` has changed."""

    def __init__(self, restore_focus: Callable[[], None]) -> None:
        """`restore_focus` is a callback, not a message, since it must run before the next key."""
        super().__init__()
        self.values: Any = None  # an instance of the question's parameters dataclass
        self.specs: list[ParameterSpec] = []
        # `select_on_focus` acts asynchronously, and would select the first key of a burst.
        self.input = Input(select_on_focus=False)
        self.input.display = False  # `is_editing` reads this, even before the stylesheet applies
        self._restore_focus = restore_focus
        self._active_index = 0
        self._parse_error: InputError | None = None  # in the text being edited
        self._run_error: InputError | None = None  # raised by the question for a parsed value
        self._field_list = FieldList()
        self._help_label = StatusLine(multiline=True)

    def compose(self) -> ComposeResult:
        with self._field_list:
            yield self.input
        yield self._help_label

    @property
    def is_editing(self) -> bool:
        return self.input.display

    @property
    def _active_spec(self) -> ParameterSpec:
        return self.specs[self._active_index]

    def set_parameters(self, values: Any) -> None:
        self.values, self.specs = values, get_parameter_specs(values)
        self._update_fields()

    def set_value(self, name: str, value: Any) -> None:
        if value != getattr(self.values, name):
            self.values = replace(self.values, **{name: value})
            self.post_message(self.Changed())
            self._update_fields()

    def show_run_error(self, error: Exception | None) -> bool:
        """Display `error` at the field that it names. Return False if it names no field."""
        names = [spec.name for spec in self.specs]
        self._run_error = None
        if isinstance(error, InputError) and error.parameter in names:
            self._run_error = error
            if not self.is_editing:
                self._active_index = names.index(error.parameter)
        self._update_fields()
        return self._run_error is not None

    def start_editing(self) -> None:
        self.input.display = True
        self.screen.set_focus(self.input)
        self._reset_input()

    def action_switch_field(self, offset: int) -> None:
        if self._commit_input():
            self._active_index = (self._active_index + offset) % len(self.specs)
            self._reset_input()

    def action_step_value(self, direction: int) -> None:
        self._commit_input(direction)

    def action_submit(self) -> None:
        if self._commit_input():
            self.action_stop_editing()

    def action_stop_editing(self) -> None:
        self.input.display, self._parse_error = False, None
        self._restore_focus()
        self._update_fields()

    def _reset_input(self) -> None:
        self.input.value, self._parse_error = self._format_value(self._active_spec), None
        self.input.select_all()
        self._update_fields()

    def _commit_input(self, step_direction: int = 0) -> bool:
        """Store the input's value, stepped by `step_direction`. Return False if it is invalid."""
        spec, text = self._active_spec, self.input.value
        try:
            if step_direction:
                text = step_value(spec, text.strip(), step_direction)
            self.set_value(spec.name, spec.parse(text))
        except InputError as error:
            self._parse_error = error
            self.input.select_all()
            self._update_fields()
            return False
        self._reset_input()
        return True

    @on(events.Resize)
    @on(Input.Changed)
    def _update_fields(self) -> None:
        collapsed_row_count = 2 if self.app.size.height >= MIN_HEIGHT_FOR_TWO_ROWS else 1
        max_rows = len(self.specs) + 1 if self.is_editing else collapsed_row_count
        regions = self._field_list.set_fields(list(map(self._format_field, self.specs)), max_rows)
        if self.is_editing:
            self.input.styles.offset = regions[self._active_index].offset
            self.input.styles.width = regions[self._active_index].width
        self._help_label.set_text(self._format_help())

    def _format_value(self, spec: ParameterSpec) -> str:
        return spec.format(getattr(self.values, spec.name))

    def _format_field(self, spec: ParameterSpec) -> tuple[Content, Content]:
        """Return the label and the value. The active field's value is blank, under the input."""
        error = self._parse_error or self._run_error
        is_active = self.is_editing and spec is self._active_spec
        if error and error.parameter == spec.name:
            label = format_error_text(spec.label)
        else:
            label = Content.styled(spec.label, "bold $accent" if is_active else "$text-muted")
        if is_active:
            available_width = self._field_list.size.width - label.cell_length - 1
            preferred_width = max(MIN_INPUT_WIDTH, cell_len(self.input.value) + 1)
            return label, Content(" " * max(1, min(preferred_width, available_width)))
        style = "" if getattr(self.values, spec.name) == spec.default else "bold $accent"
        value = Content.styled(self._format_value(spec) or "–", style)
        return label, value.truncate(MAX_VALUE_WIDTH, ellipsis=True)

    def _format_help(self) -> Content:
        if error := self._parse_error or self._run_error:
            spec = next((s for s in self.specs if s.name == error.parameter), self._active_spec)
            return format_error_text(f"{spec.label}: {format_exception_message(error, self.specs)}")
        if not self.is_editing:
            return Content()
        choices = " · ".join(filter(None, get_choices(self._active_spec)))
        hint = f"  ↑↓ {choices}" if choices else ""
        return Content.assemble((self._active_spec.help, "italic"), (hint, "$text-muted"))
