"""The main loop of a submission's process: one JSON request per line, one JSON reply per line."""

import json
import math
import numbers
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import FrameType, GeneratorType
from typing import Any

from algos.grading.child.confinement import OWN_PACKAGES, enter_sandbox, limit_resources
from algos.grading.child.estimator import EstimatorAdapter
from algos.grading.child.importing import (
    Importer,
    allow_stratified_leave_one_out,
    replace_process_pools,
)

MAX_RETURNED_NUMBERS = 20_000
MAX_NESTING = 6
TABLE_NAME = "stumpwork-probe.csv"

type Message = dict[str, Any]


def serve(settings: Message) -> None:
    directory = Path.cwd()
    requests = os.fdopen(settings["request_descriptor"], encoding="utf-8")
    replies = os.fdopen(settings["reply_descriptor"], "w", encoding="utf-8")
    limit_resources()
    if settings["use_sandbox"]:
        enter_sandbox(directory, settings["site_directories"])
        replace_process_pools()
    sys.path.remove(settings["package_root"])
    sys.path += settings["site_directories"]
    for name in [name for name in sys.modules if name.partition(".")[0] in OWN_PACKAGES]:
        del sys.modules[name]
    warnings.simplefilter("ignore")
    handler = RequestHandler(directory)
    for line in requests:
        request = json.loads(line)
        try:
            reply = getattr(handler, request.pop("action"))(**request)
        except BaseException as error:
            reply = {"error": handler.importer.describe_error(error)}
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        reply["import_errors"] = handler.importer.errors[:3]
        print(json.dumps(reply), file=replies, flush=True)


class RequestHandler:
    """Each public method is an action."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.importer = Importer(directory)
        self.function: Callable[..., Any]
        self.adapter: EstimatorAdapter

    def load(self, path: str, name: str, is_estimator: bool) -> Message:
        if any(b"StratifiedKFold" in file.read_bytes() for file in self.directory.rglob("*.py")):
            allow_stratified_leave_one_out()
        definitions = vars(self.importer.import_file(self.directory / path))
        matches = (value for key, value in definitions.items() if key.lower() == name.lower())
        definition = definitions.get(name) or next(filter(callable, matches), None)
        if definition is None:
            raise NameError(f"{name} is not defined after importing {path}")
        if is_estimator:
            self.adapter = EstimatorAdapter(definition)
        self.function = self.adapter.cross_validate if is_estimator else definition
        return {"is_forest": is_estimator and self.adapter.is_forest}

    def call(self, table: str, arguments: list[Any], weight_count: int = 0) -> Message:
        """Call the function on a file with the text `table`, and print the files that it writes.

        With `weight_count`, also report whether it held updated weights for that many rows.
        """
        path = self.directory / TABLE_NAME
        path.write_text(table, encoding="ascii")
        versions = self._get_text_file_versions()
        detector = WeightDetector(self.directory, weight_count)
        sys.setprofile(detector.inspect_frame if weight_count else None)
        try:
            values = list(
                islice(_iter_numbers(self.function(str(path), *arguments)), MAX_RETURNED_NUMBERS)
            )
        except SystemExit as exit_request:
            if exit_request.code:
                raise
            values = []
        finally:
            sys.setprofile(None)
        for file, _ in sorted(self._get_text_file_versions() - versions):
            print(file.read_text(encoding="utf-8", errors="replace")[-100_000:])
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        return {"values": values, "has_updated_weights": detector.has_updated_weights}

    def predict(self, arguments: list[Any]) -> Message:
        return {"values": self.adapter.predict(*arguments).astype(int).tolist()}

    def _get_text_file_versions(self) -> set[tuple[Path, int]]:
        files = (path for path in self.directory.iterdir() if path.suffix in (".csv", ".txt"))
        return {(path, path.stat().st_mtime_ns) for path in files if path.is_file()}


class WeightDetector:
    """Looks in local variables for the weights that follow a correct first round.

    Those have two distinct values, and the rows with each value hold half of the total.
    """

    def __init__(self, directory: Path, weight_count: int) -> None:
        self.directory, self.weight_count = str(directory), weight_count
        self.has_updated_weights = False

    def inspect_frame(self, frame: FrameType, event: str, _argument: Any) -> None:
        if event != "return" or not frame.f_code.co_filename.startswith(self.directory):
            return
        for value in frame.f_locals.values():
            with suppress(Exception):
                if len(value) in (self.weight_count, self.weight_count + 1):
                    # The weights may be a vector, or the last field of each row's record.
                    self._inspect_vector(
                        [v[-1] if isinstance(v, tuple | list) else v for v in value]
                    )
        if self.has_updated_weights:
            sys.setprofile(None)

    def _inspect_vector(self, values: list[Any]) -> None:
        weights = [float(f"{value:.9g}") for value in values]
        low, high = sorted(set(weights))
        # One surplus entry is the held-out row's, in code that keeps a weight for every row.
        for surplus in (0,) if len(weights) == self.weight_count else (0, low, high):
            difference = abs(low * weights.count(low) - high * weights.count(high))
            self.has_updated_weights |= low > 0 and math.isclose(
                difference, surplus, abs_tol=1e-6 * high
            )


def _iter_numbers(value: Any, depth: int = 0) -> Iterator[float]:
    """Yield the numbers in a returned value: containers, arrays, frames and plain objects."""
    if isinstance(value, numbers.Real):
        yield float(value)
        return
    if isinstance(value, str):
        print(value)
        return
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if hasattr(value, "ravel"):
        value = value.ravel().tolist()
    elif isinstance(value, Mapping):
        value = list(value.values())
    elif hasattr(value, "__dict__") and not isinstance(value, list | tuple) and not callable(value):
        value = list(vars(value).values())
    if isinstance(value, list | tuple | GeneratorType) and depth < MAX_NESTING:
        for item in value:
            yield from _iter_numbers(item, depth + 1)
