"""Cumulative histograms of quantised gradients and Hessians.

One int64 packs a row count, a gradient sum and a Hessian sum, from the high bits to the low. Adding
a row is then one integer addition, subtracting histograms is exact, and no sum depends on the
order of the rows or on the number of threads. On a large table the count wraps around.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from algos.arrays import Bytes, Indices, Singles
from algos.runtime.jit import jit_inline, jit_noinline
from algos.runtime.team import TeamMember, sum_over_team

Packed = NDArray[np.int64]

MIN_COUNT_BITS = 12
MAX_FIELD_BITS = 30
ROWS_PER_BLOCK = 2048  # a thread's rows start at a multiple of this
FIXED_POINT_SCALE = 2.0**28
# A feature's stride in the accumulator. 256 would map all features to the same cache sets.
STRIDE = 264
WORD_SIZE = 8
WORDS_PER_CACHE_LINE = 8
PREFETCH_DISTANCE = 16  # rows


class Quantization(NamedTuple):
    """How one tree's gradients and Hessians were converted to integers."""

    field_bits: int  # of the gradient sum, and of the Hessian sum
    gradient_scale: float
    hessian_scale: float
    max_hessian: int  # no row's quantised Hessian exceeds it
    noise: float  # Σg² / Σh in quantised units: the expected gain of a split that fits only noise


def create_row_records(row_bins: Bytes) -> Packed:
    """Return [row, word]: word 0 for the packed gradient, then eight bins to a word.

    A row's gradient and bins share a cache line, so that adding the row costs one cache miss.
    """
    row_count, feature_count = row_bins.shape
    width = 1 + -(-feature_count // WORD_SIZE)
    if width < WORDS_PER_CACHE_LINE:
        width = 1 << (width - 1).bit_length()
    buffer = np.zeros(row_count * width + WORDS_PER_CACHE_LINE, np.int64)
    start = -buffer.ctypes.data // WORD_SIZE % WORDS_PER_CACHE_LINE
    records = buffer[start : start + row_count * width].reshape(row_count, width)
    records.view(np.uint8)[:, WORD_SIZE : WORD_SIZE + feature_count] = row_bins
    return records


def create_accumulators(feature_count: int, team_size: int) -> Packed:
    """Return [rank, feature × STRIDE + bin], padded to a multiple of four features."""
    return np.zeros((team_size, -(-feature_count // 4) * 4 * STRIDE), np.int64)


def choose_field_bits(row_count: int, min_samples_leaf: int) -> int:
    """Divide the 64 bits. The count only has to show that a child has `min_samples_leaf` rows."""
    count_bits = max(MIN_COUNT_BITS, min_samples_leaf.bit_length() + 3)
    field_bits = (64 - min(count_bits, row_count.bit_length())) // 2
    return min(max(field_bits, row_count.bit_length() + 2), MAX_FIELD_BITS)


@jit_inline
def quantize_gradients(
    gradients: Singles,
    hessians: Singles,
    max_hessian: float,
    field_bits: int,
    row_count: int,
    dither: int,
    member: TeamMember,
    records: Packed,
) -> Quantization:
    """Pack this member's rows, of `row_count` in all, at scales at which no sum can overflow.

    Rounding is stochastic, and so unbiased. `dither` is a random offset plus the first row's index.
    """
    gradient_sum = hessian_sum = square_sum = 0
    for start in range(0, len(gradients), ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        sums = _sum_block(gradients[block], hessians[block])
        gradient_sum += int(sums[0] * FIXED_POINT_SCALE) + 1
        hessian_sum += int(sums[1] * FIXED_POINT_SCALE) + 1
        square_sum += int(min(sums[2], ROWS_PER_BLOCK * 100.0) * FIXED_POINT_SCALE)
    total_hessian = sum_over_team(member, hessian_sum)
    gradient_scale = _choose_scale(sum_over_team(member, gradient_sum), field_bits - 1, row_count)
    hessian_scale = _choose_scale(total_hessian, field_bits, row_count)
    noise = sum_over_team(member, square_sum) / total_hessian * gradient_scale**2 / hessian_scale

    one_row = 1 << 2 * field_bits
    for row in range(len(gradients)):
        offset = np.int32(np.uint32((row + dither) * 0x9E3779B1) >> np.uint32(12)) * 2.0**-20
        gradient = np.int32(np.floor(gradients[row] * gradient_scale + offset))
        hessian = np.int32(hessians[row] * hessian_scale + offset)
        records[row, 0] = one_row + (gradient << field_bits) + hessian
    max_quantized = math.ceil(max_hessian * hessian_scale)
    return Quantization(field_bits, gradient_scale, hessian_scale, max_quantized, noise)


@jit_inline
def _sum_block(gradients: Singles, hessians: Singles) -> tuple[float, float, float]:
    gradient_sum = hessian_sum = square_sum = 0.0
    for row in range(len(gradients)):
        gradient_sum += abs(gradients[row])
        hessian_sum += hessians[row]
        square_sum += gradients[row] * gradients[row]
    return gradient_sum, hessian_sum, square_sum


@jit_inline
def _choose_scale(fixed_point_sum: int, bits: int, row_count: int) -> float:
    """Return a power of two. Rounding can add 1 for each row."""
    limit = ((1 << bits) - 1 - row_count) * FIXED_POINT_SCALE / max(fixed_point_sum, 1)
    return float(np.int64(np.float64(limit).view(np.int64) & (0x7FF << 52)).view(np.float64))


@jit_inline
def unpack_sums(packed: int, field_bits: int) -> tuple[Any, Any, Any]:
    """Return the gradient sum, the Hessian sum, and the row count modulo a power of two."""
    bits, bias = np.uint64(field_bits), 1 << field_bits - 1
    biased, mask = np.uint64(packed + (bias << field_bits)), np.uint64(2 * bias - 1)
    gradient = np.int32(np.int32((biased >> bits) & mask) - bias)
    return gradient, np.int32(biased & mask), np.int64(biased >> (bits + bits))


@jit_inline
def unpack_halves(halves: Indices, index: int, field_bits: int) -> tuple[Any, Any]:
    """Return the gradient sum times 2^(32 − field_bits) and the Hessian sum, from a uint32 view.

    A loop with only 32-bit operations is vectorised twice as wide. Numba widens all integers, and
    LLVM narrows a product again but not a left shift. The view is little-endian.
    """
    low, high = halves[2 * index], halves[2 * index + 1]
    upper = np.uint32(high) * np.uint32(1 << 64 - 2 * field_bits)
    gradient = np.int32(upper | np.uint32(low >> np.uint32((2 * field_bits - 32) & 31)))
    return np.int32(gradient & -(1 << 32 - field_bits)), np.int32(low & ((1 << field_bits) - 1))


@jit_noinline
def accumulate_rows(records: Packed, rows: Indices, accumulator: Packed) -> None:
    """Add `rows` to one member's accumulator."""
    feature_count = len(accumulator) // STRIDE
    # The sums of one pass stay in or near the L1 cache, and a block's records in the L2 cache.
    for start in range(0, len(rows), ROWS_PER_BLOCK):
        first = 0
        while first < feature_count:
            width = feature_count - first if feature_count - first <= 24 else 16
            sums = accumulator[first * STRIDE :]
            _accumulate_block(records, 1 + first // WORD_SIZE, width, rows[start:], sums)
            first += width


@jit_inline
def _accumulate_block(records: Packed, word: int, width: int, rows: Indices, sums: Packed) -> None:
    """Add one block of `rows` to the `width` features that start at `word` of a record."""
    word = max(word, 0)  # removes the test for a negative index
    last_word = word + (width - 1) // WORD_SIZE
    for i in range(min(len(rows), ROWS_PER_BLOCK)):
        _prefetch_element(
            records[rows[np.uint64(min(i + PREFETCH_DISTANCE, len(rows) - 1))]], last_word
        )
        record = records[rows[i]]
        value = record[0]
        _add_word(sums, 0, np.uint64(record[word]), width, value)
        if width > 8:
            _add_word(sums, 8 * STRIDE, np.uint64(record[word + 1]), width - 8, value)
        if width > 16:
            _add_word(sums, 16 * STRIDE, np.uint64(record[word + 2]), width - 16, value)


@jit_inline
def _add_word(sums: Packed, offset: int, bins: np.uint64, width: int, value: int) -> None:
    """Add `value` to the bins in the bytes of one word: four if `width` is 4, and else eight."""
    sums[offset + np.uint8(bins)] += value
    sums[offset + STRIDE + np.uint8(bins >> np.uint64(8))] += value
    sums[offset + 2 * STRIDE + np.uint8(bins >> np.uint64(16))] += value
    sums[offset + 3 * STRIDE + np.uint8(bins >> np.uint64(24))] += value
    if width > 4:
        sums[offset + 4 * STRIDE + np.uint8(bins >> np.uint64(32))] += value
        sums[offset + 5 * STRIDE + np.uint8(bins >> np.uint64(40))] += value
        sums[offset + 6 * STRIDE + np.uint8(bins >> np.uint64(48))] += value
        sums[offset + 7 * STRIDE + np.uint8(bins >> np.uint64(56))] += value


@jit_inline
def collect_histogram(
    accumulators: Packed, first_feature: int, slot_offsets: Indices, histogram: Packed
) -> None:
    """Move some features from all members' accumulators to `histogram`, as cumulative sums."""
    for index in range(len(slot_offsets) - 1):
        slots = histogram[slot_offsets[index] : slot_offsets[index + 1]]
        start = (first_feature + index) * STRIDE
        sums = accumulators[0, start:]
        for rank in range(1, len(accumulators)):
            other = accumulators[rank, start:]
            for slot in range(len(slots)):
                sums[slot] += other[slot]
                other[slot] = 0
        total = 0
        for slot in range(len(slots)):
            total += sums[slot]
            slots[slot] = total
        for slot in range(len(slots)):
            sums[slot] = 0


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_element(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, integer = (
            context.make_array(array)(context, builder, arguments[0]).data,
            ir.IntType(32),
        )
        function_type = ir.FunctionType(ir.VoidType(), [data.type, integer, integer, integer])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(
            function, [builder.gep(data, [arguments[1]]), integer(0), integer(3), integer(1)]
        )

    return types.void(array, types.intp), generate_code
