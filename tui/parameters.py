"""Declaring a question's parameters as dataclass fields, from which its form and flags derive."""

from dataclasses import dataclass, field, fields
from typing import Any

from algos.errors import InputError
from tui.kinds import ParameterType


def parameter[Value](
    default: Value,
    kind: ParameterType,
    help: str,
    *,
    short: str | None = None,
    label: str | None = None,
    positional: bool = False,
) -> Value:
    """Declare a field. `fold_file` becomes `--fold-file`; a default of None makes it optional.

    `short` is a short flag such as `-B`, and `label` is the field's name in the form. A
    `positional` parameter is the subcommand's FILE argument.
    """
    return field(
        default=default,
        metadata={
            "kind": kind,
            "help": help,
            "short": short,
            "label": label,
            "positional": positional,
        },
    )


@dataclass(frozen=True)
class ParameterSpec:
    """The name, default and metadata of one field declared with `parameter`."""

    name: str
    default: Any
    kind: ParameterType
    help: str
    short: str | None
    label: str
    positional: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parse(self, text: str) -> Any:
        if not text.strip() and self.default is None:
            return None
        try:
            return self.kind.parse(text.strip())
        except InputError as error:
            raise InputError(str(error), self.name) from None

    def format(self, value: Any) -> str:
        return "" if value is None else self.kind.format(value)


def get_parameter_specs(parameters: Any) -> list[ParameterSpec]:
    """Return the specs of a parameters dataclass, or of an instance of one."""
    specs = []
    for definition in fields(parameters):
        name, metadata = definition.name, dict(definition.metadata)
        metadata["label"] = metadata["label"] or name.replace("_", " ")
        specs.append(ParameterSpec(name, definition.default, **metadata))
    return specs
