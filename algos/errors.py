"""The exception for invalid input, and references to parameters within messages."""

import re
from collections.abc import Callable

_PARAMETER_REFERENCE = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


class InputError(ValueError):
    """Invalid input. The message names the cause and, if there is one, the fix.

    `parameter` is the name of the invalid parameter, so that a form can mark its field. The
    message refers to a parameter by its Python name in backticks, as `target` or `header=True`,
    and never to a flag or a key: see `replace_parameter_references`.
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


def replace_parameter_references(
    message: str, format_reference: Callable[[str, str | None], str | None]
) -> str:
    """Rewrite each `name` or `name=value` in `message` in the notation of one front end.

    `format_reference(name, value)` returns None for a name that is not one of its parameters.
    """
    return _PARAMETER_REFERENCE.sub(lambda m: format_reference(m[1], m[2]) or m[0], message)
