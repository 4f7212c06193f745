"""Decision trees as flat arrays, so that they score fast and open without LightGBM."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numba import njit

BLOCK = 128  # rows that walk a tree side by side, which hides the wait for memory
FEW_STEPS = 5_000


@dataclass(frozen=True)
class Trees:
    """Trees whose leaves add up to the log-odds of default.

    A row goes from a node to `right` if its `feature` is above `threshold`, and else to `left`.
    A leaf leads to itself. `value` is the mean, over the training rows in a node, of their leaves.
    """

    roots: np.ndarray
    depths: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray

    @classmethod
    def from_lightgbm(cls, model: str) -> "Trees":
        """The trees in the text of a LightGBM model that has neither blanks nor categories."""
        return _join(_parse(model))

    @property
    def base(self) -> float:
        return float(self.value[self.roots].sum())

    def times(self, factor: float) -> Self:
        return replace(self, value=(self.value * factor).round(9))

    def splitting_on(self, columns: slice) -> Self:
        """Only the trees that read any of these columns."""
        reads = (self.left != self.right) & (self.feature >= columns.start)
        used = np.logical_or.reduceat(reads & (self.feature < columns.stop), self.roots)
        return replace(self, roots=self.roots[used], depths=self.depths[used])

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        return self._walk(_leaf_sums, matrix)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Each column's log-odds: the change in value at every split on it that a row passes.

        This is Saabas's path attribution. With `base`, a row adds up to its log-odds.
        """
        return self._walk(_path_sums, matrix)

    def to_state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).tolist() for field in fields(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        types = {"threshold": np.float64, "value": np.float64}
        return cls(**{name: np.array(state[name], types.get(name, np.uint32)) for name in state})

    def _walk(self, kernel: Any, matrix: np.ndarray) -> np.ndarray:
        # For a loan or two, the interpreter is done before numba has loaded the compiled kernel.
        few = not kernel.signatures and len(matrix) * self.depths.sum() < FEW_STEPS
        children = np.column_stack([self.left, self.right])
        arrays = self.roots, self.depths, self.feature, self.threshold, children, self.value
        return (kernel.py_func if few else kernel)(matrix, *arrays)


def _parse(model: str) -> list[dict[str, np.ndarray]]:
    blocks = model.partition("end of trees")[0].split("\nTree=")[1:]
    lines = (block.strip().splitlines()[1:] for block in blocks)
    return [_nodes(dict(line.split("=") for line in tree)) for tree in lines]


def _nodes(text: dict[str, str]) -> dict[str, np.ndarray]:
    """One tree with its splits first, each after its parent, and then its leaves."""

    def numbers(*names: str) -> np.ndarray:
        return np.array(" ".join(text[name] for name in names).split(), dtype=float)

    splits = int(text["num_leaves"]) - 1
    leaves = np.arange(splits, 2 * splits + 1)
    tree = {"parent": np.full(2 * splits + 1, -1)}
    for side in ("left", "right"):
        child = numbers(f"{side}_child").astype(int)
        child = np.where(child < 0, splits + ~child, child)  # LightGBM writes leaf i as ~i
        tree["parent"][child] = np.arange(splits)
        tree[side] = np.concatenate([child, leaves])
    unused = np.zeros(len(leaves))
    return tree | {
        "feature": np.concatenate([numbers("split_feature"), unused]),
        "threshold": np.concatenate([numbers("threshold"), unused]),
        "value": numbers("internal_value", "leaf_value"),
        "weight": numbers("internal_weight", "leaf_weight") if splits else np.ones(1),
    }


def _join(trees: list[dict[str, np.ndarray]]) -> Trees:
    sizes = [len(tree["value"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    offset = np.repeat(roots, sizes)
    parent = np.where(nodes["parent"] < 0, -1, nodes["parent"] + offset)
    value, depth = _means_and_heights(nodes["value"], nodes["weight"], parent)
    return Trees(
        roots=roots.astype(np.uint32),
        depths=depth[roots].astype(np.uint32),
        feature=nodes["feature"].astype(np.uint32),
        # Six digits halve a saved model. They are rounded down, as LightGBM cuts at -1e-35 to send
        # zero to the right.
        threshold=np.floor(nodes["threshold"] * 1e6) / 1e6,
        left=(nodes["left"] + offset).astype(np.uint32),
        right=(nodes["right"] + offset).astype(np.uint32),
        value=value.round(9),
    )


@njit(cache=True, nogil=True)
def _means_and_heights(
    value: np.ndarray, weight: np.ndarray, parent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the weighted mean of the leaves under it and the steps to the farthest."""
    total, below, height = np.zeros(len(value)), np.zeros(len(value)), np.zeros(len(value))
    for node in range(len(value) - 1, -1, -1):
        if height[node] == 0:
            below[node] = max(weight[node], 1e-12)
            total[node] = below[node] * value[node]
        if parent[node] >= 0:
            total[parent[node]] += total[node]
            below[parent[node]] += below[node]
            height[parent[node]] = max(height[parent[node]], height[node] + 1)
    return total / below, height


@njit(cache=True, nogil=True)
def _leaf_sums(
    matrix: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    sums = np.zeros(len(matrix))
    at = np.empty(BLOCK, dtype=np.uint32)
    for first in range(0, len(matrix), BLOCK):
        rows = matrix[first : first + BLOCK]
        for tree in range(len(roots)):
            for row in range(len(rows)):
                at[row] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(rows)):
                    node = at[row]
                    at[row] = children[node, np.uint32(rows[row, feature[node]] > threshold[node])]
            for row in range(len(rows)):
                sums[first + row] += value[at[row]]
    return sums


@njit(cache=True, nogil=True)
def _path_sums(
    matrix: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    sums = np.zeros(matrix.shape)
    at = np.empty(BLOCK, dtype=np.uint32)
    for first in range(0, len(matrix), BLOCK):
        rows, parts = matrix[first : first + BLOCK], sums[first : first + BLOCK]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(rows)):
                    node = at[row]
                    at[row] = children[node, np.uint32(rows[row, feature[node]] > threshold[node])]
                    parts[row, feature[node]] += value[at[row]] - value[node]
    return sums
