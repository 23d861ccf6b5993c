"""Finding the submissions that paths name, and the files that belong to each. Nothing is run."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from algos.errors import InputError

FUNCTION_NAMES = ("myABoost", "myRForest")
MAX_FILE_BYTES = 16 << 20  # larger files are not copied
MAX_SUBMISSION_BYTES = 128 << 20
MAX_FILE_COUNT = 2000
IGNORED_DIRECTORIES = ("__pycache__", "__MACOSX", "site-packages", "node_modules")
UNSUPPORTED_SUFFIXES = (".ipynb", ".zip", ".tar", ".gz", ".tgz", ".rar", ".7z", ".m")
IMPORT_STATEMENT = re.compile(
    r"(?:^|[;:])[ \t]*(?:lazy )?(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+\(?([\w., \t]*)", re.M
)


@dataclass(frozen=True)
class Submission:
    path: Path  # as the user named it
    root: Path
    files: tuple[Path, ...] = ()  # relative to `root`; all that the submission may read
    # The file that defines each function to check, or None if it is missing.
    definitions: dict[str, Path | None] = field(default_factory=dict)
    error: str | None = None  # why it cannot be run


def find_submissions(
    paths: Sequence[Path], names: Sequence[str]
) -> tuple[list[Submission], list[Path]]:
    """Return the submissions that should define `names`, and the paths that are no submission."""
    finder = _Finder(names)
    entries: dict[Path, bool] = {}  # whether the user named the path
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path}: no such file or directory")
        if path.is_dir() and not _is_ignored(path, paths) and finder.is_collection(path):
            entries |= dict.fromkeys(_list_children(path), False)
        else:
            entries[path] = True
    targets = [path.resolve() for path in entries if not path.is_symlink()]
    submissions, skipped = [], []
    for path, is_named in entries.items():
        # A link that the shell's wildcard matched could lead to anyone's files.
        is_foreign = path.is_symlink() and (
            not is_named or not path.exists() or any(map(path.resolve().is_relative_to, targets))
        )
        if is_foreign:
            submissions.append(finder.reject(path, "A symbolic link is not followed."))
        elif _is_ignored(path, paths):
            continue
        elif path.is_dir():
            submissions.append(finder.read_directory(path))
        elif path.suffix == ".py" and path.is_file():
            submissions.append(finder.read_file(path))
        elif path.suffix.lower() in UNSUPPORTED_SUFFIXES:
            submissions.append(finder.reject(path, "Not a .py file: unpack or export it first."))
        else:
            skipped.append(path)
    # A module that defines nothing and that another submission imports is part of that one.
    imported = {s.root / file for s in submissions if not s.error for file in s.files}
    submissions = [
        s
        for s in submissions
        if not s.error or s.path.is_symlink() or s.path.resolve() not in imported
    ]
    if not submissions:
        raise InputError(f"{paths[0]} is neither a Python file nor a directory with submissions")
    return submissions, skipped


def _is_ignored(path: Path, named_paths: Sequence[Path] = ()) -> bool:
    if len(named_paths) == 1 and path in named_paths:
        return False
    is_hidden = path.name.startswith(".") and path.name != ".." and path not in named_paths
    return is_hidden or path.name in IGNORED_DIRECTORIES or os.path.lexists(path / "pyvenv.cfg")


def _list_children(directory: Path) -> list[Path]:
    try:
        return sorted(path for path in directory.iterdir() if not _is_ignored(path))
    except OSError:
        return []


def _iter_files(path: Path) -> Iterator[Path]:
    """Yield the regular files at or below `path`, shallowest first, following no link below it."""
    pending = [path]
    for entry in pending:
        if entry.is_symlink() and entry != path:
            continue
        if entry.is_dir():
            pending += _list_children(entry)
        elif entry.is_file() and entry.stat().st_size <= MAX_FILE_BYTES:
            yield entry


def _read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


class _Finder:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._defined_names: dict[Path, set[str]] = {}

    def get_defined_names(self, path: Path) -> set[str]:
        """Return the names defined at or below `path`, even in a file with a syntax error."""
        if path not in self._defined_names:
            files = [file for file in _iter_files(path) if file.suffix == ".py"]
            source = "\n".join(map(_read_source, files))
            self._defined_names[path] = {
                name
                for name in self.names
                if re.search(
                    rf"^[ \t]*(def|class)[ \t]+(?i:{re.escape(name)})\b|^{re.escape(name)} *=",
                    source,
                    re.M,
                )
            }
        return self._defined_names[path]

    def is_named_after_definition(self, path: Path) -> bool:
        return path.stem.lower() in (name.lower() for name in self.names)

    def is_collection(self, directory: Path) -> bool:
        """Return whether `directory` holds several submissions instead of one."""
        children = [path for path in _list_children(directory) if not path.is_symlink()]
        if any(path.is_file() and self.is_named_after_definition(path) for path in children):
            return False
        defining = [path for path in children if self.get_defined_names(path)]
        counts = Counter(name for path in defining for name in self.get_defined_names(path))
        if max(counts.values(), default=0) > 1:
            return True
        # Several directories of code, of which at most one has the right names, and none between.
        code = [path for path in children if any(f.suffix == ".py" for f in _iter_files(path))]
        return len(defining) < 2 <= len(code) and all(path.is_dir() for path in code)

    def reject(self, path: Path, error: str) -> Submission:
        return Submission(path, path, (), dict.fromkeys(self.names), error)

    def read_directory(self, path: Path) -> Submission:
        root, files, byte_count = path.resolve(), [], 0
        for file in _iter_files(root):
            files.append(file)
            byte_count += file.stat().st_size
            if len(files) > MAX_FILE_COUNT or byte_count > MAX_SUBMISSION_BYTES:
                limits = f"{MAX_FILE_COUNT:,} files or {MAX_SUBMISSION_BYTES >> 20} MiB"
                return self.reject(path, f"The directory holds more than {limits}.")
        files.sort(key=lambda file: not self.is_named_after_definition(file))
        return self._create_submission(path, root, files)

    def read_file(self, path: Path) -> Submission:
        """Return the file with the sibling modules that it imports, except others' submissions."""
        file = path.resolve()
        own_names = self.get_defined_names(file)
        files = [file]
        for importer in files:
            for module in _iter_imported_paths(importer, file.parent):
                names = self.get_defined_names(module)
                is_other_half = (own_names and not own_names & names) or (
                    self.is_named_after_definition(module)
                )
                if not names or (is_other_half and not self.is_collection(file.parent)):
                    files += [
                        f for f in _iter_files(module) if f.suffix == ".py" and f not in files
                    ]
        submission = self._create_submission(path, file.parent, files)
        found = {name: source for name, source in submission.definitions.items() if source}
        # myRForest.py may import myABoost.py for its tree, and is still only the forest.
        found = {name: found[name] for name in found if name in own_names} or found
        if not found:
            return self.reject(path, f"It does not define {' or '.join(self.names)}.")
        return replace(submission, definitions=dict(found))

    def _create_submission(self, path: Path, root: Path, files: list[Path]) -> Submission:
        definitions = {
            name: next(
                (file.relative_to(root) for file in files if name in self.get_defined_names(file)),
                None,
            )
            for name in self.names
        }
        return Submission(path, root, tuple(file.relative_to(root) for file in files), definitions)


def _iter_imported_paths(importer: Path, root: Path) -> Iterator[Path]:
    """Yield the modules and packages in `root` that the source of `importer` names."""
    for package, names in IMPORT_STATEMENT.findall(_read_source(importer)):
        for name in [package] if package.strip(".") else names.split(","):
            if top_level := re.search(r"\w{1,200}", name):
                for path in (root / f"{top_level[0]}.py", root / top_level[0]):
                    if os.path.lexists(path) and not path.is_symlink():
                        yield path
