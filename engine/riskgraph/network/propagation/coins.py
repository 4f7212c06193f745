"""Tossing a coin in a batch of worlds at once, one world to a bit.

Tosses are slices of one shuffled table, cut at a random place, which leaves every world unbiased.
The two operations on a whole batch are written in LLVM's vector instructions, because a loop over
so few words spends most of its time getting started.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import boolean, int64, njit
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from riskgraph.network.propagation.pairs import UNCOUNTED

WORDS = 16
BITS = 64 * WORDS

WORD = ir.IntType(64)
VECTOR = ir.VectorType(WORD, WORDS)


class Coins(NamedTuple):
    """A table of tosses. Each row has more heads than the one before, and the last has only heads.

    Attributes:
        table: Row after row. Rows wrap round, so that a slice may start anywhere.
        tosses, width: The number of tosses in a row, without and with the wrapping.
        row: For each number of heads, where it lies among the rows.
        vectors: The size of a batch, in vectors of `BITS` worlds.
    """

    table: np.ndarray
    tosses: int
    width: int
    row: np.ndarray
    vectors: int

    def rows_of(self, chances: np.ndarray) -> np.ndarray:
        """Where each chance lies among the rows."""
        heads = chances * self.tosses
        fewer = np.minimum(heads.astype(int), self.tosses - 1)
        return self.row[fewer] + (heads - fewer) * np.diff(self.row)[fewer]


@cache
def coins_for(vectors: int) -> Coins:
    """The table for batches of this size. Its rows are closest together near never and always."""
    tosses, width = 16 * BITS * vectors, 17 * BITS * vectors
    heads = np.unique(np.round(tosses * np.sin(np.linspace(0, np.pi / 2, 128 * vectors + 1)) ** 2))
    rank = np.resize(np.argsort(np.random.default_rng(0).permutation(tosses)), width).astype("i4")
    table = np.concatenate([np.packbits(rank < int(count), bitorder="little") for count in heads])
    row = np.interp(np.arange(tosses + 1), heads, np.arange(len(heads)))
    return Coins(table.view(np.uint64), tosses, width, row, vectors)


@njit(forceinline=True, **UNCOUNTED)
def luck(batch: int, coin: int) -> float:
    """A uniform number fixed by its arguments, by the mixing steps of SplitMix64."""
    bits = np.uint64((batch << 36) + coin + 2) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(16)) / 2.0**48


@njit(forceinline=True, **UNCOUNTED)
def cut_for(coins: Coins, row: float, batch: int, coin: int) -> int:
    """The bit of the table at which a coin's tosses begin, in one of the rows around `row`."""
    place = luck(batch, coin) * coins.tosses
    return int(min(row + (place - int(place)), coins.row[-1])) * coins.width + int(place)


@njit(forceinline=True, **UNCOUNTED)
def strike(failed: np.ndarray, member: int, coins: Coins, cut: int, victim: int) -> bool:
    """Fail the victim wherever the member has failed and the coin is heads; say if that is news."""
    news, size = False, coins.vectors
    for part in range(size):
        rows = member * size + part, victim * size + part
        news |= _strike(failed, rows[0], coins.table, cut + part * BITS, rows[1])
    return news


@njit(forceinline=True, **UNCOUNTED)
def count_heads(failed: np.ndarray, member: int, coins: Coins, cut: int) -> int:
    """Count the worlds in which the member has failed and the coin is heads."""
    count = 0
    for part in range(coins.vectors):
        count += _heads(failed, member * coins.vectors + part, coins.table, cut + part * BITS)
    return count


@njit(forceinline=True, **UNCOUNTED)
def count_failures(failed: np.ndarray, member: int, coins: Coins) -> int:
    return count_heads(failed, member, coins, int(coins.row[-1]) * coins.width)


def _strike_code(
    _typing: Any, failed: Any, _member: Any, coins: Any, _cut: Any, _victim: Any
) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        struck = _struck(context, builder, signature, values)
        first = builder.mul(values[4], WORD(WORDS))
        row = _vector_at(context, builder, failed, values[0], first)
        before = builder.load(row, align=8)
        builder.store(builder.or_(before, struck), row, align=8)
        news = _reduce(builder, "or", builder.and_(struck, builder.not_(before)))
        return builder.icmp_unsigned("!=", news, WORD(0))

    return boolean(failed, int64, coins, int64, int64), build


def _heads_code(_typing: Any, failed: Any, _member: Any, coins: Any, _cut: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        struck = _struck(context, builder, signature, values)
        return _reduce(builder, "add", _call(builder, "ctpop", VECTOR, struck))

    return int64(failed, int64, coins, int64), build


_strike: Any = intrinsic(_strike_code)
_heads: Any = intrinsic(_heads_code)


def _struck(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    """The member's failures that meet heads. A cut gives a first word, and bits to turn each by."""
    failed, member, coins, cut = values[:4]
    row = _vector_at(context, builder, signature.args[0], failed, builder.mul(member, WORD(WORDS)))
    start = _vector_at(context, builder, signature.args[2], coins, builder.lshr(cut, WORD(6)))
    words, turn = builder.load(start, align=8), VECTOR(None)
    for word in range(WORDS):
        turn = builder.insert_element(turn, cut, WORD(word))
    tosses = _call(builder, "fshl", VECTOR, words, words, turn)
    return builder.and_(builder.load(row, align=8), tosses)


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, word: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [word]), VECTOR.as_pointer())


def _reduce(builder: Any, operation: str, vector: Any) -> Any:
    return _call(builder, f"vector.reduce.{operation}", WORD, vector)


def _call(builder: Any, name: str, result: Any, *vectors: Any) -> Any:
    kind = ir.FunctionType(result, [VECTOR] * len(vectors))
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WORDS}i64")
    return builder.call(function, vectors)
