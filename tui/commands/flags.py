"""Rewriting the parameter references of `algos.errors` as the flags of a command."""

import ast
import re
import shlex
from contextlib import suppress
from typing import Any

import click

from algos.errors import InputError, replace_parameter_references

# Keeps the click names of a question's parameters distinct from those of the shared options.
PARAMETER_PREFIX = "question_"


class Command(click.Command):
    """A command whose `InputError` messages refer to its flags."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise InputError(format_input_error(error, self)) from None


def format_input_error(error: InputError, command: click.Command) -> str:
    """Return the message in terms of flags, making sure that it names the invalid option."""
    message = replace_references_with_flags(str(error), command)
    option = _find_parameter(error.parameter, command)
    if not isinstance(option, click.Option):
        return message
    flag = option.opts[0]
    subject, _, predicate = message.partition(" ")
    if subject in (error.parameter, flag.lstrip("-")):  # "folds must be …" or "k must be …"
        return f"{flag} {predicate}"
    if {*option.opts, *option.secondary_opts} & set(re.findall(r"[\w-]+", message)):
        return message
    return f"{flag}: {message}"


def replace_references_with_flags(text: str, command: click.Command) -> str:
    """Rewrite `cuts=90` as --cuts 90, and so on, for the parameters that `command` has."""

    def format_reference(name: str, value: str | None) -> str | None:
        parameter = _find_parameter(name, command)
        if not isinstance(parameter, click.Option):
            return None if parameter is None else "FILE"
        flag = parameter.opts[0]
        if parameter.is_flag and value == "False":
            return next(iter(parameter.secondary_opts), f"no {flag}")
        return flag if parameter.is_flag or value is None else f"{flag} {_format_value(value)}"

    return replace_parameter_references(text, format_reference)


def _find_parameter(name: str | None, command: click.Command) -> click.Parameter | None:
    names = (f"{PARAMETER_PREFIX}{name}", name)
    return next((parameter for parameter in command.params if parameter.name in names), None)


def _format_value(text: str) -> str:
    """Return a Python literal, or any other text, as one shell argument."""
    with suppress(ValueError, SyntaxError):
        match ast.literal_eval(text):
            case str(value):
                text = value
            case [*values]:
                text = ",".join(map(str, values))
    return shlex.quote(text)
