"""How hot loops are compiled, and the machine instructions that numba has no name for."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core.cgutils import get_or_insert_function, voidptr_t
from numba.extending import intrinsic

from perfcast.layout import PACKAGE, build_folder

# The kernels allocate nothing, so they need no reference counts, whose atomics would dominate their loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
inline = njit(inline="always", **_OPTIONS)


@cache
def _cache_folder() -> str:
    """Named after every file with kernels, as numba notices edits to a kernel's own file only.

    It is named after the CPU too, so that unlike nodes which share a home folder never race for one index.
    """
    digest = hashlib.sha256(f"{binding.get_host_cpu_features().flatten()} {config.BOUNDSCHECK}".encode())
    for path in sorted([*PACKAGE.glob("cache/*.py"), *PACKAGE.glob("tracing/**/*.py")]):
        digest.update(path.read_bytes())
    return str(build_folder() / f"numba-{digest.hexdigest()[:16]}")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that may run on any thread, and keep it for later processes."""
    users, config.CACHE_DIR = config.CACHE_DIR, _cache_folder()
    try:
        return njit(function, cache=True, nogil=True, **_OPTIONS)
    finally:
        config.CACHE_DIR = users


LANES = 16  # 32-bit values in one line of the host's cache
HALF_LANES = 8
CACHED_BYTES = 2**22  # a larger table misses in the host's cache often enough to repay prefetching
DROP = np.uint32(2**32 - 1)  # what `compact` removes
_VECTOR = ir.VectorType(ir.IntType(32), LANES)


@intrinsic
def popcount(_typing: Any, _word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.int64(types.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])


@intrinsic
def prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Start to bring an element into the host's cache."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, flag = builder.bitcast(builder.gep(data, [arguments[1]]), voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [voidptr_t, flag, flag, flag])
        function = get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, into every level, as data
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any, vector: Any = _VECTOR) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _broadcast(builder: Any, value: Any, vector: Any = _VECTOR) -> Any:
    first = builder.insert_element(vector(None), builder.trunc(value, vector.element), vector.element(0))
    return builder.shuffle_vector(first, first, vector(None))


@intrinsic
def push_until(_typing: Any, values: Any, _index: Any, _lanes: Any, _pushed: Any, _sought: Any) -> Any:
    """Push a value onto the front of the HALF_LANES uint32 values at `index`, as far as the one that is sought.

    Only the first few take part, those in the bit mask `lanes`. Returns the mask of those that were `sought`.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index, lanes, pushed, sought = arguments
        half, bits = ir.VectorType(_VECTOR.element, HALF_LANES), ir.IntType(HALF_LANES)
        place = _vector_at(context, builder, values, array, index, half)
        old = builder.load(place, align=4)
        equal = builder.icmp_unsigned("==", old, _broadcast(builder, sought, half))
        found = builder.and_(builder.zext(builder.bitcast(equal, bits), lanes.type), lanes)
        moving = builder.and_(builder.xor(found, builder.sub(found, lanes.type(1))), lanes)
        shifted = builder.shuffle_vector(
            old, _broadcast(builder, pushed, half), half([HALF_LANES, *range(HALF_LANES - 1)])
        )
        builder.store(
            builder.select(builder.bitcast(builder.trunc(moving, bits), equal.type), shifted, old), place, align=4
        )
        return found

    return types.int64(values, types.int64, types.int64, types.int64, types.int64), generate


@intrinsic
def add_after(_typing: Any, counters: Any, _index: Any, _amount: Any) -> Any:
    """Add `amount` to the int32 counters that follow `index` in its aligned group of LANES."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index, amount = arguments
        group = _vector_at(context, builder, counters, array, builder.and_(index, index.type(-LANES)))
        lane = _broadcast(builder, builder.and_(index, index.type(LANES - 1)))
        after = builder.icmp_signed(">", _VECTOR(list(range(LANES))), lane)
        change = builder.select(after, _broadcast(builder, amount), _VECTOR(None))
        builder.store(builder.add(builder.load(group, align=4), change), group, align=4)
        return context.get_dummy_value()

    return types.none(counters, types.int64, types.int64), generate


@intrinsic
def _move_kept(_typing: Any, values: Any, _source: Any, _target: Any) -> Any:
    """Of LANES values at `source`, move those that aren't DROP to `target`. Returns how many."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source, target = (_vector_at(context, builder, values, arguments[0], index) for index in arguments[1:])
        vector = builder.load(source, align=4)
        kept = builder.icmp_unsigned("!=", vector, _VECTOR([-1] * LANES))
        signature = ir.FunctionType(_VECTOR, [_VECTOR, kept.type, _VECTOR])
        compress = get_or_insert_function(builder.module, signature, "llvm.experimental.vector.compress.v16i32")
        builder.store(builder.call(compress, [vector, kept, _VECTOR(ir.Undefined)]), target, align=4)
        return builder.ctpop(builder.zext(builder.bitcast(kept, ir.IntType(LANES)), ir.IntType(64)))

    return types.int64(values, types.int64, types.int64), generate


@kernel
def compact(values: np.ndarray) -> int:
    """Move the uint32 values that aren't DROP to the front, in order. Returns how many there are.

    Filtering is thus two loops that vectorise, one to mark and this one, in place of one that can't.
    """
    whole, kept = len(values) - len(values) % LANES, 0
    for i in range(0, whole, LANES):
        kept += _move_kept(values, i, kept)
    for value in values[whole:]:
        values[kept] = value
        kept += value != DROP
    return kept
