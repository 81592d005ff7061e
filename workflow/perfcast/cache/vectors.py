"""The machine instructions that numba has no name for. LLVM splits each vector to suit the host."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range, get_or_insert_function, voidptr_t
from numba.extending import intrinsic
from numpy import uint64

from perfcast.system.jit import inline, kernel

LANES = 16  # 32-bit values in one line of the host's cache
WORD = 64  # bits in a mask
RUN = 128  # values that `count_greater_before` compares
CACHED_BYTES = 2**21  # a larger table misses in the host's cache often enough to repay prefetching


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(ir.IntType(array_type.dtype.bitwidth), lanes)
    place = builder.bitcast(builder.gep(data, [index]), vector.as_pointer())
    return place, builder.load(place, align=1, typ=vector)


def _broadcast(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), builder.trunc(value, vector.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def popcount(_typing: Any, _word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.int64(types.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])


@intrinsic
def lowest_bit(_typing: Any, _word: Any) -> Any:
    """The place of the lowest set bit in a 64-bit word, or 64 if there is none."""
    return types.int64(types.uint64), lambda _context, builder, _, words: builder.cttz(words[0], ir.IntType(1)(0))


@intrinsic
def bit_length(_typing: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        return builder.sub(words[0].type(WORD), builder.ctlz(words[0], ir.IntType(1)(0)))

    return types.int64(types.uint64), generate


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


@intrinsic
def mask_below(_typing: Any, values: Any, _index: Any, _bound: Any) -> Any:
    """A bit for each of the WORD values from `index`, set if the value is below `bound`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        _, vector = _vector_at(context, builder, values, arguments[0], arguments[1], WORD)
        compare = builder.icmp_signed if values.dtype.signed else builder.icmp_unsigned
        below = compare("<", vector, _broadcast(builder, arguments[2], vector.type))
        return builder.bitcast(below, ir.IntType(WORD))

    return types.uint64(values, types.int64, types.int64), generate


@intrinsic
def mask_equal(_typing: Any, values: Any, _index: Any, _other: Any) -> Any:
    """A bit for each of the WORD values from `index`, set if it equals its counterpart from `other`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vectors = (_vector_at(context, builder, values, arguments[0], index, WORD)[1] for index in arguments[1:])
        return builder.bitcast(builder.icmp_unsigned("==", *vectors), ir.IntType(WORD))

    return types.uint64(values, types.int64, types.int64), generate


MARKED = -1  # in an array of int8 marks, where the others are 0


@inline
def _list_bits(mask: uint64, first: int, count: int, places: np.ndarray, listed: int) -> int:
    if count - first < WORD:
        mask &= (uint64(1) << uint64(count - first)) - uint64(1)
    while mask:
        places[uint64(listed)] = first + lowest_bit(mask)
        mask &= mask - uint64(1)
        listed += 1
    return listed


@kernel
def list_marked(marks: np.ndarray, count: int, places: np.ndarray) -> int:
    """Fill `places` with those of the first `count` marks that are set, and say how many they are.

    Filtering is thus a loop that vectorises, to mark, and this one. A WORD past the marks is read and ignored.
    """
    listed = 0
    for first in range(0, count, WORD):
        listed = _list_bits(mask_below(marks, first, 0), first, count, places, listed)
    return listed


@kernel
def list_at_least(values: np.ndarray, least: int, places: np.ndarray) -> int:
    """As `list_marked`, for the values that are at least this large."""
    listed = 0
    for first in range(0, len(values), WORD):
        listed = _list_bits(~mask_below(values, first, least), first, len(values), places, listed)
    return listed


@intrinsic
def split_by_parity(
    _typing: Any, codes: Any, values: Any, _index: Any, odd: Any, _odd_index: Any, even: Any, _even_index: Any
) -> Any:
    """Of LANES values from `index`, copy those with odd codes to one place and the rest to another.

    Returns how many are odd. LANES values are overwritten at each place.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        _, code_vector = _vector_at(context, builder, codes, arguments[0], arguments[2], LANES)
        _, vector = _vector_at(context, builder, values, arguments[1], arguments[2], LANES)
        is_odd = builder.trunc(code_vector, ir.VectorType(ir.IntType(1), LANES))
        signature = ir.FunctionType(vector.type, [vector.type, is_odd.type, vector.type])
        compress = get_or_insert_function(builder.module, signature, "llvm.experimental.vector.compress.v16i32")
        for kept, kind, target in ((is_odd, odd, arguments[3:5]), (builder.not_(is_odd), even, arguments[5:])):
            place, _ = _vector_at(context, builder, kind, target[0], target[1], LANES)
            builder.store(builder.call(compress, [vector, kept, vector.type(ir.Undefined)]), place, align=1)
        return builder.ctpop(builder.zext(builder.bitcast(is_odd, ir.IntType(LANES)), ir.IntType(64)))

    return types.int64(codes, values, types.int64, odd, types.int64, even, types.int64), generate


def promoter(lanes: int) -> Any:
    @intrinsic
    def promote(_typing: Any, values: Any, _index: Any, _old: Any, _new: Any, _before: Any) -> Any:
        """Among the falling uint32 values at `index`, put `new` in its place and take out `old`, or else the last.

        They may continue a list whose previous value is `before`. Otherwise that is `new`.
        """

        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            place, vector = _vector_at(context, builder, values, arguments[0], arguments[1], lanes)
            old, new, before = (_broadcast(builder, value, vector.type) for value in arguments[2:])
            shifted = builder.shuffle_vector(vector, before, vector.type([lanes, *range(lanes - 1)]))
            moved = builder.select(builder.icmp_unsigned("<", new, shifted), new, shifted)
            moved = builder.select(builder.icmp_unsigned(">=", vector, old), moved, vector.type(None))
            # A last choice by a mask would become a masked store, from which the next load can't be forwarded.
            signature = ir.FunctionType(vector.type, [vector.type] * 2)
            greater = get_or_insert_function(builder.module, signature, f"llvm.umax.v{lanes}i32")
            builder.store(builder.call(greater, [vector, moved]), place, align=1)
            return context.get_dummy_value()

        return types.none(values, *[types.int64] * 4), generate

    return promote


@intrinsic
def add_after(_typing: Any, counters: Any, _index: Any, _amount: Any) -> Any:
    """Add `amount` to the int32 counters that follow `index` in its aligned group of LANES."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index, amount = arguments
        place, group = _vector_at(context, builder, counters, array, builder.and_(index, index.type(-LANES)), LANES)
        lane = _broadcast(builder, builder.and_(index, index.type(LANES - 1)), group.type)
        after = builder.icmp_signed(">", group.type(list(range(LANES))), lane)
        change = builder.select(after, _broadcast(builder, amount, group.type), group.type(None))
        builder.store(builder.add(group, change), place, align=1)
        return context.get_dummy_value()

    return types.none(counters, types.int64, types.int64), generate


@intrinsic
def count_greater_before(_typing: Any, values: Any, _index: Any, counts: Any) -> Any:
    """For each of the RUN int16 values from `index`, put in `counts` how many earlier ones of them are greater.

    None may be negative. The array must have 2 * LANES to spare before them, which are read and ignored.
    """
    lanes, parts = 2 * LANES, range(RUN // (2 * LANES))

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index, output = arguments

        def load(at: Any) -> Any:
            return _vector_at(context, builder, values, array, builder.add(index, at), lanes)[1]

        def compare(earlier: Any, later_parts: range) -> None:
            for part in later_parts:
                is_greater = builder.zext(builder.icmp_signed(">", earlier, vectors[part]), earlier.type)
                builder.store(builder.add(builder.load(totals[part]), is_greater), totals[part])

        vectors = [load(index.type(part * lanes)) for part in parts]
        totals = [alloca_once_value(builder, vectors[0].type(None)) for _ in parts]
        for part in parts:
            compare(vectors[part], parts[part + 1 :])
        with for_range(builder, index.type(lanes), start=index.type(1)) as loop:
            slid = [load(builder.sub(index.type(part * lanes), loop.index)) for part in parts]
            is_within = builder.icmp_signed(
                ">=", slid[0].type([*range(lanes)]), _broadcast(builder, loop.index, slid[0].type)
            )
            slid[0] = builder.select(is_within, slid[0], slid[0].type(None))
            for part in parts:
                compare(slid[part], parts[part:])
        for part in parts:
            place, _ = _vector_at(context, builder, counts, output, index.type(part * lanes), lanes)
            builder.store(builder.load(totals[part]), place, align=1)
        return context.get_dummy_value()

    return types.none(values, types.int64, counts), generate
