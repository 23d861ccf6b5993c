"""Numba decorators for the kernels.

Kernels allocate nothing: their callers pass every array. They can therefore run without Numba's
reference counting, whose atomic operations make threads contend. This module and `jit_cache` use
Numba's internals, which is why its minor version is pinned.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, cast

import llvmlite.binding as llvm
import numba
from numba._dispatcher import compute_fingerprint
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.dispatcher import Dispatcher
from numba.extending import overload_method

from algos.runtime.jit_cache import ChecksummedCache

# The kernels rely on intrinsics and on record attributes, so they cannot run in the interpreter.
numba.config.DISABLE_JIT = False

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_overloads: dict[tuple[Any, bytes], Any] = {}  # by kernel and fingerprint of the argument types


def jit_entry_point[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel that Python calls, on its first call, or load it from the disk cache."""
    dispatcher: Any = numba.njit(pipeline_class=_EntryPointCompiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no directory is writable: compile in every process
        dispatcher._cache = ChecksummedCache(function)
    return cast(F, dispatcher)


def jit_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into each kernel that calls it. Python cannot call it."""
    return _compile_callee(function, inline=True)


def jit_noinline[F: Callable[..., Any]](function: F) -> F:
    """Like `jit_inline`, but the call sites within one kernel share a single copy."""
    return _compile_callee(function, inline=False)


def jit_methods[T: type](protocol: T) -> T:
    """Let kernels call the methods of `protocol` on named tuples that implement it.

    The tuple's class selects the implementation at compile time, and it is inlined.
    """
    for name, method in vars(protocol).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            options = _get_callee_options(inline=True)
            register = overload_method(
                numba.types.BaseNamedTuple, name, jit_options=options, strict=False
            )
            register(_make_method_selector(method))
    return protocol


def resolve_overload[F: Callable[..., Any]](kernel: F, *arguments: Any) -> F:
    """Return `kernel` compiled for the types of `arguments`, which it then no longer checks.

    Dispatching inspects every array in the arguments, which a short kernel pays for on each call.
    """
    if (key := (kernel, compute_fingerprint(arguments))) not in _overloads:
        _overloads[key] = cast(Any, kernel).compile(tuple(map(numba.typeof, arguments)))
    return cast(F, _overloads[key])


def needs_compilation(module: ModuleType) -> bool:
    """Return whether `module` has a kernel that is neither in memory nor in the disk cache."""
    kernels: list[Any] = [f for f in vars(module).values() if isinstance(f, Dispatcher)]
    return any(
        not kernel.overloads
        and not (isinstance(kernel._cache, ChecksummedCache) and kernel._cache.has_entry())
        for kernel in kernels
        if kernel.__module__ == module.__name__
        and not kernel.targetoptions.get("no_cpython_wrapper")
    )


def _make_method_selector(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)  # Numba reads the parameter names from the signature
    def select_method(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, method.__name__)

    return select_method


def _get_callee_options(inline: bool) -> dict[str, Any]:
    return _OPTIONS | {
        "pipeline_class": _CalleeCompiler,
        "no_cpython_wrapper": True,
        "forceinline": inline,
    }


def _compile_callee[F: Callable[..., Any]](function: F, inline: bool) -> F:
    dispatcher: Any = numba.njit(**_get_callee_options(inline))(function)
    resolve = dispatcher.get_call_template
    # Numba would compile one specialisation for each integer width and each literal argument.
    dispatcher.get_call_template = lambda args, kwargs: resolve(
        tuple(map(_widen_type, args)), kwargs
    )
    return cast(F, dispatcher)


def _widen_type(argument_type: Any) -> Any:
    argument_type = numba.types.unliteral(argument_type)
    is_narrow = isinstance(argument_type, numba.types.Integer) and argument_type.bitwidth < 64
    return numba.types.int64 if is_narrow else argument_type


class _EntryPointLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Optimises without loop unrolling, which costs seconds on the kernels' many short loops."""

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_unrolling, tuning.slp_vectorization = False, True
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Keeps LLVM IR only. Numba would optimise and emit it again for each caller in the chain."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryPointCompiler(Compiler):  # type: ignore[misc]
    library_class: type = _EntryPointLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _CalleeCompiler(_EntryPointCompiler):
    library_class = _CalleeLibrary
