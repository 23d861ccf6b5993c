"""Importing a submission for its definitions, without the main job that it may run on import."""

import ast
import concurrent.futures
import importlib.util
import multiprocessing
import multiprocessing.pool
import queue
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

lazy from sklearn.model_selection import KFold, StratifiedKFold

FUNCTION_NAMES = ("myaboost", "myrforest")
MAX_STATEMENT_CPU_SECONDS = 3
IMPORTER_NAME = "__stumpwork__"


class MainJobSkipped(BaseException):
    """Ends a top-level statement. Not an `Exception`, which a submission might catch."""


class _GuardInserter(ast.NodeTransformer):
    def visit_Module(self, node: ast.Module) -> ast.Module:
        self.generic_visit(node)
        node.body = [self._guard_statement(statement) for statement in node.body]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        if node.name.lower() in FUNCTION_NAMES:
            node.body.insert(0, ast.parse(f"{IMPORTER_NAME}.skip_if_importing()").body[0])
        return node

    def _guard_statement(self, statement: ast.stmt) -> ast.stmt:
        match statement:
            case ast.ImportFrom(module="__future__") | ast.Raise() | ast.Expr(ast.Constant()):
                return statement
        nodes = list(ast.walk(statement))
        is_timed = any(isinstance(node, ast.Call) for node in nodes) and not any(
            isinstance(node, ast.Import | ast.ImportFrom) for node in nodes
        )
        guard = ast.parse(f"{IMPORTER_NAME}.guard_statement({is_timed})", mode="eval").body
        return ast.copy_location(ast.With([ast.withitem(guard)], [statement]), statement)


class Importer:
    """Runs each top-level statement of the modules in `directory` on its own.

    A statement is abandoned if it fails, calls one of the sheet's functions, or computes for
    `MAX_STATEMENT_CPU_SECONDS`. `errors` describes the failures.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.errors: list[str] = []
        self._is_importing = False
        importer = self

        class Loader(SourceFileLoader):
            def get_code(self, fullname: str) -> CodeType:
                tree = _GuardInserter().visit(ast.parse(self.get_data(self.path), self.path))
                return compile(
                    ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True
                )

            def exec_module(self, module: ModuleType) -> None:
                setattr(module, IMPORTER_NAME, importer)
                super().exec_module(module)

        def create_finder(path: str) -> FileFinder:
            if not Path(path).resolve().is_relative_to(directory):
                raise ImportError(path)
            return FileFinder(path, (Loader, [".py"]))

        self._loader_type: Any = Loader
        sys.path_hooks.insert(0, create_finder)

    def import_file(self, path: Path) -> ModuleType:
        sys.path[:0] = [str(path.parent), str(self.directory)]
        sys.argv = [path.name]
        name = path.stem if path.stem.isidentifier() else "submission"
        if (path.parent / "__init__.py").exists() and path.parent != self.directory:
            name = ".".join((*path.parent.relative_to(self.directory).parts, name))
        elif name in sys.modules:
            name = "submission"
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        spec.loader = loader = self._loader_type(name, str(path))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        signal.signal(signal.SIGVTALRM, self._interrupt_statement)
        self._is_importing = True
        try:
            loader.exec_module(module)
        finally:
            self._is_importing = False
        return module

    def skip_if_importing(self) -> None:
        if self._is_importing:
            raise MainJobSkipped

    @contextmanager
    def guard_statement(self, is_timed: bool) -> Iterator[None]:
        # The timer repeats, in case a bare `except` swallows the first interruption.
        signal.setitimer(signal.ITIMER_VIRTUAL, MAX_STATEMENT_CPU_SECONDS * is_timed, 0.01)
        try:
            yield
        except MainJobSkipped:
            pass
        except (Exception, SystemExit) as error:
            self.errors.append(self.describe_error(error))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def describe_error(self, error: BaseException) -> str:
        """Return the exception's type and message, and the submission's line that raised it."""
        locations = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        message = str(error)
        if isinstance(error, SyntaxError):
            locations.append((error.filename or "", error.lineno))
            message = error.msg
        elif isinstance(error, MemoryError):
            message = "the memory limit was reached"
        elif isinstance(error, EOFError):
            message = "standard input is empty"
        text = f"{type(error).__name__}: {message.replace(f'{self.directory}/', '')[:200]}"
        for filename, line_number in reversed(locations):
            if Path(filename).is_relative_to(self.directory):
                return f"{text} ({Path(filename).name}, line {line_number})"
        return text

    def _interrupt_statement(self, *_: object) -> NoReturn:
        raise MainJobSkipped


def replace_process_pools() -> None:
    """Run the tasks of process pools on one thread, since the sandbox allows no new process."""

    class ChangeNotifier(queue.SimpleQueue[Any]):
        _reader = None

    def create_pool(processes: Any = None, initializer: Any = None, initargs: Any = ()) -> Any:
        return multiprocessing.pool.ThreadPool(1, initializer, initargs)

    # Even a ThreadPool takes a queue from the context, and its semaphores need /dev/shm.
    context = SimpleNamespace(SimpleQueue=ChangeNotifier)
    vars(multiprocessing.pool)["get_context"] = lambda: context
    vars(multiprocessing.pool)["wait"] = lambda *_, **__: time.sleep(0.01)
    vars(multiprocessing)["Pool"] = create_pool
    vars(concurrent.futures)["ProcessPoolExecutor"] = concurrent.futures.ThreadPoolExecutor


def allow_stratified_leave_one_out() -> None:
    """Make scikit-learn's `StratifiedKFold`, which refuses k = n, hold out one row at a time."""
    split = StratifiedKFold.split

    def split_rows(self: Any, X: Any, y: Any, groups: Any = None) -> Any:
        return KFold(len(y)).split(X) if self.n_splits == len(y) else split(self, X, y, groups)

    StratifiedKFold.split = split_rows
