"""SIMD vectors for kernels whose loops LLVM does not vectorise. Only compiled code can use them.

Arithmetic operators apply to each lane, and broadcast a scalar operand. A comparison gives 1.0 or
0.0 in each lane. LLVM maps a vector to the registers that the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

type Vector = Any

VECTOR_BYTES = 32
_INDEX = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lane_count = dtype, VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: Any) -> None:
        element = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element, vector_type.lane_count))


def _define_intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(function)
    return compiled


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """Return a pointer to the `vector` at `array[index]`, the first two of `arguments`."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for position in (index, builder.add(index, index.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, position, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _shuffle_lanes(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(lanes))


def _broadcast_scalar(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: Any
) -> Any:
    if value_type == vector_type:
        return value
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    vector = builder.insert_element(context.get_value_type(vector_type)(None), scalar, _INDEX(0))
    return _shuffle_lanes(builder, vector, [0] * vector_type.lane_count)


@_define_intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return VECTOR_BYTES of a contiguous float array, from the flat `index`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_get_address(context, builder, signature, arguments, vector), align=4)

    return _VectorType(array.dtype)(array, index), generate_code


@_define_intrinsic
def store_vector(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector, or a scalar in every lane, to a contiguous array at the flat `index`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _broadcast_scalar(context, builder, arguments[2], value, _VectorType(array.dtype))
        address = _get_address(context, builder, signature, arguments, vector.type)
        builder.store(vector, address, align=4)

    return types.void(array, index, value), generate_code


@_define_intrinsic
def create_zero_vector(_: Any, array: Any) -> Any:
    """Return zeros of the type that `load_vector` gives for `array`."""

    def generate_code(context: Any, _builder: Any, signature: Any, _arguments: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return _VectorType(array.dtype)(array), generate_code


@_define_intrinsic
def add_pair(_: Any, pairs: Any, index: Any, first: Any, second: Any) -> Any:
    """Compute `pairs[index] += (first, second)` with one vector addition; Numba emits two."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 2)
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(
                context, builder, arguments[1], builder.extract_value(array.shape, 0)
            )
        address = builder.gep(builder.bitcast(array.data, vector.as_pointer()), [arguments[1]])
        pair = ir.Constant(vector, None)
        for lane in range(2):
            pair = builder.insert_element(pair, arguments[2 + lane], _INDEX(lane))
        builder.store(builder.fadd(builder.load(address, align=8), pair), address, align=8)

    return types.void(pairs, types.intp, types.float64, types.float64), generate_code


@_define_intrinsic
def pop_flags(_: Any, flags: Any, index: Any) -> Any:
    """Return the 64 bytes from `flags[index]` as one bit each, and clear them."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.VectorType(ir.IntType(8), 64)(None)
        address = _get_address(context, builder, signature, arguments, zeros.type)
        is_set = builder.icmp_unsigned("!=", builder.load(address, align=1), zeros)
        builder.store(zeros, address, align=1)
        return builder.bitcast(is_set, ir.IntType(64))

    return types.uint64(flags, index), generate_code


@_define_intrinsic
def has_positive_lane(_: Any, vector: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", arguments[0], arguments[0].type(None))
        bits = builder.bitcast(is_positive, ir.IntType(vector.lane_count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector), generate_code


def _define_reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def reduce_lanes(_: Any, vector: Any) -> Any:
        def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            (value,) = arguments
            while half := value.type.count // 2:
                lower = _shuffle_lanes(builder, value, list(range(half)))
                upper = _shuffle_lanes(builder, value, list(range(half, 2 * half)))
                value = combine(builder, lower, upper)
            return builder.extract_element(value, _INDEX(0))

        return vector.dtype(vector), generate_code

    return _define_intrinsic(reduce_lanes)


sum_lanes = _define_reduction(lambda builder, a, b: builder.fadd(a, b))
max_lanes = _define_reduction(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)


def _define_operator(function: Any, instruction: str) -> None:
    def infer_type(left: Any, right: Any) -> Any:
        return next((each for each in (left, right) if isinstance(each, _VectorType)), None)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (
            _broadcast_scalar(context, builder, value, value_type, signature.return_type)
            for value, value_type in zip(arguments, signature.args, strict=True)
        )
        if instruction.isalpha():
            return getattr(builder, instruction)(left, right, flags=["contract"])
        ones = left.type([1.0] * left.type.count)
        return builder.select(builder.fcmp_ordered(instruction, left, right), ones, left.type(None))

    type_callable(function)(lambda _: infer_type)
    lower_builtin(function, _VectorType, _VectorType)(generate_code)
    lower_builtin(function, _VectorType, types.Number)(generate_code)
    lower_builtin(function, types.Number, _VectorType)(generate_code)


for _function, _instruction in {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
    operator.ge: ">=",
    operator.le: "<=",
}.items():
    _define_operator(_function, _instruction)
