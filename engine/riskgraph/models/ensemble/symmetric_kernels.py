"""The compiled loops that boost symmetric trees. `symmetric.py` says what their arguments hold."""

from typing import Any

import numpy as np
from numba import njit

BINS = 256
# A row's gradient and curvature are the two halves of one integer, so one addition sums both.
HALF = 32
LARGEST_SUM = 2.0**29
# A row goes to the node `left`, or to the next if its bin of `column` is past `cut`. A leaf leads
# to itself. `levels` has a bit for each level that split the way to a node, and `turns` has it if
# the way went right there.
NODE = np.dtype(
    [(name, np.uint32) for name in ("left", "column", "cut", "levels", "turns")]
    + [(name, np.float64) for name in ("value", "weight")],
    align=True,
)
# A leaf's value is drawn towards this share of its parent's, and not towards zero.
INHERITED = 0.7
# Columns are tried in proportion to the mean gain so far, plus this many times their own.
FOCUS = 2.0
POOLINGS = 8
GOLDEN = (5**0.5 - 1) / 2

# Without wrappers for Python, a function compiles in half the time.
_UNWRAPPED: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner: Any = njit(error_model="numpy", **_UNWRAPPED)


@njit(cache=True, nogil=True, error_model="numpy")
def grow_trees(state: Any, shape: Any, rounds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of some more trees, and where each tree starts. Updates `odds` and `earned`."""
    np.random.seed(seed)  # numba's own generator, of which each thread has one
    nodes, starts = np.empty(rounds << (shape.depth + 1), NODE), np.zeros(rounds + 1, np.int64)
    for k in range(rounds):
        tree, at, size = nodes[starts[k] :], np.zeros(len(state.odds), np.uint32), np.int64(1)
        _make_leaf(tree, size - 1, 0.0, 1.0, size - 1, size - 1)
        sample, rising, falling = _sample(state, shape), 0, 0
        for level in range(shape.depth):
            size, sign = _add_level(state, shape, tree, size, at, sample, 1 << level)
            rising, falling = rising | (sign > 0) << level, falling | (sign < 0) << level
            for row in range(len(at)):
                node = tree[at[row]]
                at[row] = node.left + (state.bins[row, node.column] > node.cut)
        if rising or falling:
            _make_monotone(tree[:size], rising, falling)
        factor = np.empty(size)
        for place in range(size):
            tree[place].value *= shape.rate
            factor[place] = np.exp(tree[place].value)
        for row in range(len(at)):
            state.odds[row] *= factor[at[row]]
        starts[k + 1] = starts[k] + size
    return nodes[: starts[-1]], starts


@inner
def _draw(sizes: np.ndarray, wanted: float) -> tuple[np.ndarray, float]:
    """A sample in proportion to size, and the size from which one is sure to be in.

    Steps of the golden ratio are quicker than random numbers, and fall in with no pattern of rows.
    """
    sure, start = sizes.sum() / wanted + 1e-12, np.random.random()
    drawn, count = np.empty(len(sizes), np.uint32), 0
    for k in range(len(sizes)):
        drawn[count], place = k, start + k * GOLDEN
        count += (place - np.floor(place)) * sure < sizes[k]
    return drawn[:count], sure


@inner
def _sample(state: Any, shape: Any) -> tuple[np.ndarray, np.ndarray, float]:
    """Rows drawn by the size of their gradients, each one's pull, and the unit of the pulls."""
    misses = np.empty(len(state.odds))
    for row in range(len(misses)):
        misses[row] = state.weight[row] * abs(state.defaulted[row] - 1 + 1 / (1 + state.odds[row]))
    wanted = float(min(len(misses), shape.most_rows))
    rows, sure = _draw(misses, wanted)
    unit, pulls = sure * wanted / LARGEST_SUM, np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        row = rows[k]
        size = max(misses[row], sure) / unit
        gradient = size if state.defaulted[row] else -size
        pulls[k] = (int(gradient) << HALF) + int(size * (1 - misses[row] / state.weight[row]))
    return rows, pulls, unit


@inner
def _candidates(state: Any, shape: Any) -> tuple[np.ndarray, ...]:
    """Random columns, the slice that each of their bins is in, and each one's first slice."""
    appeal, even = np.empty(len(state.sizes)), state.earned.sum() / len(state.sizes) + 1e-9
    for column in range(len(appeal)):
        appeal[column] = (even + FOCUS * state.earned[column]) * (state.sizes[column] > 1)
    columns = _draw(appeal, float(shape.columns))[0]
    slices, first = np.empty((len(columns), BINS), np.uint32), np.zeros(len(columns) + 1, np.int64)
    for j in range(len(columns)):
        size, shift = state.sizes[columns[j]], np.random.random()
        for code in range(size):
            slices[j, code] = first[j] + int(state.places[columns[j], code] + shift)
        first[j + 1] = slices[j, size - 1] + 1
    return columns, slices, first


@inner
def _add_level(
    state: Any, shape: Any, tree: Any, size: int, at: np.ndarray, sample: Any, bit: int
) -> tuple[int, int]:
    """Split the leaves at the cut that gains most in all. Returns the size and the cut's sign."""
    (rows, pulls, unit), (columns, slices, first) = sample, _candidates(state, shape)
    slot, leaves, count = np.empty(size, np.uint32), np.empty(size, np.uint32), 0
    for k in range(size):
        slot[k], leaves[count] = count, k
        count += tree[k].left == k
    sums = np.zeros((count, first[-1]), np.int64)
    for k in range(len(rows)):
        row, pull, leaf = rows[k], pulls[k], slot[at[rows[k]]]
        for j in range(len(columns)):
            sums[leaf, slices[j, state.bins[row, columns[j]]]] += pull

    gains, best, chosen, top = np.zeros(first[-1]), -1, 0, 0.0
    for j in range(len(columns)):
        sign, end = state.signs[columns[j]], first[j + 1] - 1
        for leaf in range(count):
            for cut in range(first[j], end):
                sums[leaf, cut + 1] += sums[leaf, cut]
            node, whole = tree[leaves[leaf]], sums[leaf, end]
            needed = _fit(whole, unit, node, shape.ridge)[2] + shape.least_split
            for cut in range(first[j], end):
                fits = _sides(sums[leaf, cut], whole, unit, node, shape.ridge, sign)
                gains[cut] += max(fits[0] - needed, 0.0)
        for cut in range(first[j], end):
            if gains[cut] > top:
                best, chosen, top = cut, j, gains[cut]
    if best < 0:
        return size, 0

    column, end, last = columns[chosen], first[chosen + 1] - 1, 0
    sign = state.signs[column]
    state.earned[column] += top
    while slices[chosen, last + 1] <= best:
        last += 1
    for leaf in range(count):
        node, whole = tree[leaves[leaf]], sums[leaf, end]
        saved, left, right = _sides(sums[leaf, best], whole, unit, node, shape.ridge, sign)
        if saved > _fit(whole, unit, node, shape.ridge)[2] + shape.least_split:
            node.column, node.cut, node.left = column, last, size
            _make_leaf(tree, size, left[0], left[1], node.levels + bit, np.int64(node.turns))
            _make_leaf(tree, size + 1, right[0], right[1], node.levels + bit, node.turns + bit)
            size += 2
    return size, sign


@inner
def _sides(below: int, whole: int, unit: float, node: Any, ridge: float, sign: int) -> tuple:
    """What a split's two sides save, unless they go against the sign, and the fit of each."""
    left, right = _fit(below, unit, node, ridge), _fit(whole - below, unit, node, ridge)
    allowed = (below != 0) & (below != whole) & (sign * (right[0] - left[0]) >= 0)
    return left[2] + right[2] if allowed else -np.inf, left, right


@inner
def _fit(pull: int, unit: float, node: Any, ridge: float) -> tuple[float, float, float]:
    """The best value for some of a node's rows, their curvature, and twice the loss it saves."""
    gradient, curvature = (pull >> HALF) * unit, (pull & (2**HALF - 1)) * unit
    prior = INHERITED * node.value
    value = (gradient + ridge * prior) / (curvature + ridge)
    saved = value * (2 * gradient - value * curvature) - ridge * (value - prior) ** 2
    return value, curvature, saved


@inner
def _make_leaf(tree: Any, k: int, value: float, weight: float, levels: int, turns: int) -> None:
    node = tree[k]
    node.left, node.column, node.cut = k, 0, BINS - 1
    node.value, node.weight, node.levels, node.turns = value, weight, levels, turns


@inner
def _make_monotone(tree: Any, rising: int, falling: int) -> None:
    """Put in order all leaves that differ only in their turn at a level with a sign.

    Those out of order are pooled some times. Then the higher is raised until none is left.
    """
    pairs, count = np.empty((len(tree) ** 2 // 4 + 1, 2), np.uint32), 0
    for a in range(len(tree)):
        if tree[a].left == a:
            up = (rising & ~np.int64(tree[a].turns)) | (falling & np.int64(tree[a].turns))
            for b in range(len(tree)):
                differ = np.int64((tree[a].turns ^ tree[b].turns) & tree[a].levels & tree[b].levels)
                pairs[count, 0], pairs[count, 1] = a, b
                count += (tree[b].left == b) & (differ & up != 0) & (differ & (differ - 1) == 0)
    sweep, settled = 0, False
    while not settled:
        sweep, settled = sweep + 1, True
        for k in range(count):
            low, high = tree[pairs[k, 0]], tree[pairs[k, 1]]
            if low.value > high.value:
                share = (high.weight + 1) / (low.weight + high.weight + 2) * (sweep <= POOLINGS)
                low.value = high.value = low.value + share * (high.value - low.value)
                settled = False
