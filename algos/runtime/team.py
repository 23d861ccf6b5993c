"""Threads that run one kernel in lockstep, each on its own share of the data.

Numba's `parallel=True` aborts the process when two threads use it at once, and starting a parallel
region takes longer than splitting a node. A team instead synchronises inside compiled code.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from algos.arrays import Bytes
from algos.runtime.cancellation import get_current_token
from algos.runtime.jit import jit_inline

LINE_LENGTH = 16  # int64 elements in two cache lines, so that members never write to the same one
SPINS_BEFORE_YIELD = 2000


class TeamMember(NamedTuple):
    rank: int
    size: int
    epochs: NDArray[np.int64]  # [rank, 0]: the number of barriers that the member has reached
    mailboxes: NDArray[np.int64]  # [parity of the epoch, rank, :]
    cancelled: Bytes  # one element: the buffer of the cancellation token


def create_team(size: int) -> list[TeamMember]:
    epochs = np.zeros((size, LINE_LENGTH), np.int64)
    mailboxes = np.zeros((2, size, LINE_LENGTH), np.int64)
    cancelled = np.frombuffer(get_current_token().buffer, np.uint8)
    return [TeamMember(rank, size, epochs, mailboxes, cancelled) for rank in range(size)]


@jit_inline
def wait_for_team(member: TeamMember) -> None:
    """Wait until all members have called this. After cancellation, return without waiting."""
    if member.size == 1:
        return
    epoch = member.epochs[member.rank, 0] + 1
    _store_release(member.epochs[member.rank], epoch)
    for rank in range(member.size):
        spin_count = 0
        while _load_acquire(member.epochs[rank]) < epoch and not member.cancelled[0]:
            spin_count += 1
            if spin_count > SPINS_BEFORE_YIELD:  # the other member may be waiting for this core
                _yield_processor()


@jit_inline
def sum_over_team(member: TeamMember, value: int) -> int:
    """Return the sum of all members' values. Integers make it independent of the team's size."""
    mailboxes = member.mailboxes[member.epochs[member.rank, 0] & 1]
    mailboxes[member.rank, 0] = value
    wait_for_team(member)
    total = 0
    for rank in range(member.size):
        total += mailboxes[rank, 0]
    return total


@intrinsic  # type: ignore[untyped-decorator]
def _load_acquire(_: Any, array: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "acquire", 8)

    return types.int64(array), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def _store_release(_: Any, array: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        builder.store_atomic(arguments[1], data, "release", 8)

    return types.void(array, types.int64), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def _yield_processor(_: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        function_type = ir.FunctionType(ir.IntType(32), [])
        builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, "sched_yield"), []
        )

    return types.void(), generate_code
