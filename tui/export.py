"""Saving results to files. Writes are atomic, and overwrite only with `force`."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from tui.render.figures import render_plot
from tui.render.serialization import to_csv
from tui.results import Attachment, Listing, Plot, Table
from tui.runs import QuestionRun
from tui.shutdown import FILE_WRITE_LOCK


class OutputExistsError(InputError):
    """The output files in `paths` exist, and `force` is not set."""

    def __init__(self, paths: list[Path]) -> None:
        suffix = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        self.paths = paths
        self.summary = f"{paths[0]}{suffix} already {'exist' if suffix else 'exists'}"
        super().__init__(f"{self.summary}: choose another path, or overwrite with --force")


def save_run(run: QuestionRun, output_directory: Path, force: bool = False) -> list[Path]:
    """Write the results of a finished run, creating `output_directory`, and return the paths."""
    renderers = dict(iter_output_files(run, output_directory))
    check_directory_writable(output_directory)
    check_output_paths(renderers, force, [run])
    contents = {}
    for path, render in renderers.items():
        raise_if_cancelled()
        contents[path] = render()
    write_files_atomically(contents, force)
    return list(contents)


def iter_output_files(
    run: QuestionRun, output_directory: Path
) -> Iterator[tuple[Path, Callable[[], bytes]]]:
    """Yield each path with a function that renders its content, so paths can be checked first."""

    def get_path(file_name: str) -> Path:
        return output_directory / f"{run.entry.name}-{file_name}"

    for table in run.get_results(Table):
        yield get_path(f"{table.name}.csv"), partial(_encode_csv, table)
    for plot in run.get_results(Plot):
        yield get_path(f"{plot.name}.png"), partial(render_plot, plot, "png")
        yield get_path(f"{plot.name}.svg"), partial(render_plot, plot, "svg")
    for listing in run.get_results(Listing):
        yield get_path(f"{listing.name}.txt"), (listing.text.rstrip("\n") + "\n").encode
    for attachment in run.get_results(Attachment):
        yield get_path(attachment.name), attachment.text.encode


def check_output_paths(
    paths: Iterable[Path], force: bool, runs: Iterable[QuestionRun] = ()
) -> None:
    """Reject existing paths. With `force`, accept regular files that are not inputs of `runs`."""
    # An input that cannot be inspected cannot be read either, and its run reports that error.
    input_paths = [
        value
        for run in runs
        for value in (run.context.source.path, *vars(run.parameters).values())
        if isinstance(value, Path) and value.exists()
    ]
    existing_paths = []
    for path in paths:
        with _translate_os_errors(path):
            if _path_exists(path):
                if not path.is_file():
                    raise InputError(f"cannot write {path}: it is not a regular file")
                if any(map(path.samefile, input_paths)):
                    raise InputError(f"cannot write {path}: it is an input of this run")
                existing_paths.append(path)
    if existing_paths and not force:
        raise OutputExistsError(existing_paths)


def check_directory_writable(directory: Path) -> None:
    """Fail before a long run if `directory` cannot be created or its file system is full."""
    with _translate_os_errors(directory):
        existing_ancestor = next(filter(_path_exists, (directory, *directory.absolute().parents)))
        # Without O_TMPFILE, as on NFS, the file briefly has a name.
        with FILE_WRITE_LOCK, tempfile.TemporaryFile(dir=existing_ancestor) as probe_file:
            probe_file.write(b"\0")


def write_files_atomically(files: Mapping[Path, bytes], force: bool) -> None:
    """Write all contents to temporary files, then rename each to its path. Follows symlinks."""
    temporary_paths: dict[Path, Path] = {}
    with FILE_WRITE_LOCK:
        try:
            for path, content in files.items():
                with _translate_os_errors(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    temporary_name = f".stumpwork-{secrets.token_hex(8)}"
                    temporary_paths[path] = path.resolve().with_name(temporary_name)
                    _write_new_file(temporary_paths[path], content, mode_source=path)
            check_output_paths(files, force)  # another process may have created one meanwhile
            for path, temporary_path in temporary_paths.items():
                with _translate_os_errors(path):
                    temporary_path.replace(path.resolve())
        finally:
            for temporary_path in temporary_paths.values():
                with suppress(OSError):  # already renamed, or never created
                    temporary_path.unlink()


def _write_new_file(path: Path, content: bytes, mode_source: Path) -> None:
    """Create `path`, with the permissions of `mode_source` if that exists."""
    with path.open("xb") as file:
        with suppress(FileNotFoundError):
            shutil.copymode(mode_source, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # a network file system may defer ENOSPC until this call


def _encode_csv(table: Table) -> bytes:
    # Excel needs a byte-order mark to detect UTF-8. ASCII gets none, since it can break scripts.
    text = to_csv(table)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _path_exists(path: Path) -> bool:
    """Unlike `Path.exists`, raise `OSError` for a path that is invalid or cannot be inspected."""
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from None
