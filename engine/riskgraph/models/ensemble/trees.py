"""Decision trees as flat arrays, so that they score fast and open without LightGBM."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

# For fewer steps than these, NumPy is done before numba has loaded the compiled loops.
FEW_STEPS = 1_000_000
KERNELS = "riskgraph.models.ensemble.tree_kernels"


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
    def of_nodes(
        cls,
        feature: np.ndarray,
        threshold: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        value: np.ndarray,
        weight: np.ndarray,
    ) -> Self:
        """From nodes that each come after their parent. Only leaves' values and weights count."""
        from riskgraph.models.ensemble.tree_kernels import means_and_heights

        parent, splits = np.full(len(value), -1), np.flatnonzero(left != right)
        parent[left[splits]] = parent[right[splits]] = splits
        roots, (value, depth) = (
            np.flatnonzero(parent < 0),
            means_and_heights(np.array(value), np.array(weight), parent),
        )
        # Six digits halve a saved model. They are rounded down, as LightGBM cuts at -1e-35 to send
        # zero to the right.
        arrays = roots, depth[roots], feature, np.floor(threshold * 1e6) / 1e6, left, right
        names = (field.name for field in fields(cls))
        return cls.from_state(dict(zip(names, (*arrays, value.round(9)), strict=True)))

    @classmethod
    def from_lightgbm(cls, model: str) -> Self:
        """The trees in the text of a LightGBM model that has neither blanks nor categories."""
        trees, start = [], 0
        for block in model.partition("end of trees")[0].split("\nTree=")[1:]:
            lines = block.strip().splitlines()[1:]
            trees.append(_nodes(dict(line.split("=") for line in lines), start))
            start += trees[-1].shape[1]
        feature, threshold, left, right, value, weight = np.hstack([np.empty((6, 0)), *trees])
        return cls.of_nodes(feature, threshold, left.astype(int), right.astype(int), value, weight)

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

    def part(self, trees: slice) -> Self:
        return replace(self, roots=self.roots[trees], depths=self.depths[trees])

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        if self._is_small(matrix):
            return self.leaf_sums(self.paths(matrix))
        from riskgraph.models.ensemble.tree_kernels import leaf_sums

        return self._walk(leaf_sums, matrix)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Each column's log-odds: the change in value at every split on it that a row passes.

        This is Saabas's path attribution. With `base`, a row adds up to its log-odds.
        """
        if self._is_small(matrix):
            return self.path_sums(self.paths(matrix), matrix.shape[1])
        from riskgraph.models.ensemble.tree_kernels import path_sums

        return self._walk(path_sums, matrix)

    def paths(self, matrix: np.ndarray) -> np.ndarray:
        """The nodes that the rows pass, in all the trees at once: steps by rows by trees."""
        feature, children, steps = self._walking
        nodes = np.empty((steps + 1, len(matrix), len(self.roots)), np.intp)
        nodes[0], cells = self.roots, matrix.astype(float).ravel()
        first = matrix.shape[1] * np.arange(len(matrix))[:, None]
        for step, at in enumerate(nodes[:-1], 1):
            above = cells.take(feature.take(at) + first) > self.threshold.take(at)
            nodes[step] = children.take(2 * at + above)
        return nodes

    def leaf_sums(self, paths: np.ndarray) -> np.ndarray:
        """`log_odds`, added in the order of the compiled loop, so that they agree exactly."""
        return self.value.take(paths[-1]).cumsum(axis=1)[:, -1:].sum(axis=1)

    def path_sums(self, paths: np.ndarray, width: int) -> np.ndarray:
        """`contributions`, likewise."""
        paths, rows = paths.transpose(1, 2, 0), paths.shape[1]
        values = self.value.take(paths)
        cells = self.feature.take(paths[..., :-1]) + width * np.arange(rows)[:, None, None]
        gains = (values[..., 1:] - values[..., :-1]).ravel()
        return np.bincount(cells.ravel(), gains, rows * width).reshape(rows, width)

    def to_state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).tolist() for field in fields(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        types = {"threshold": np.float64, "value": np.float64}
        return cls(**{name: np.array(state[name], types.get(name, np.uint32)) for name in state})

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> Self:
        """The trees of all the parts, in order."""
        starts = np.cumsum([0, *(len(part.value) for part in parts)]).tolist()
        state: dict[str, Any] = {field.name: [[]] for field in fields(cls)}
        for start, part in zip(starts, parts, strict=False):
            for name, arrays in state.items():
                arrays.append(getattr(part, name) + start * (name in ("roots", "left", "right")))
        return cls.from_state({name: np.concatenate(arrays) for name, arrays in state.items()})

    def _is_small(self, matrix: np.ndarray) -> bool:
        steps = len(matrix) * int(self.depths.sum())
        return steps < FEW_STEPS / (100 if KERNELS in sys.modules else 1)

    @cached_property
    def _walking(self) -> tuple[np.ndarray, np.ndarray, int]:
        children = np.column_stack([self.left, self.right]).astype(np.intp)
        return self.feature.astype(np.intp), children.ravel(), int(self.depths.max(initial=0))

    def _walk(self, kernel: Any, matrix: np.ndarray) -> np.ndarray:
        children = np.column_stack([self.left, self.right])
        arrays = self.roots, self.depths, self.feature, self.threshold, children, self.value
        return kernel(matrix, *arrays)


def _nodes(text: dict[str, str], start: int) -> np.ndarray:
    """One tree as the arguments of `of_nodes`, numbered from `start`: splits, then leaves."""
    splits = int(text["num_leaves"]) - 1
    nodes = np.zeros((6, 2 * splits + 1))
    names = "split_feature", "threshold", "left_child", "right_child"
    nodes[:4, :splits] = [text[name].split() for name in names]
    children = nodes[2:4, :splits]  # LightGBM writes leaf i as -1 - i
    children[:] = start + np.where(children < 0, splits - 1 - children, children)
    nodes[2:4, splits:] = start + np.arange(splits, 2 * splits + 1)
    nodes[4, splits:] = text["leaf_value"].split()
    nodes[5, splits:] = text["leaf_weight"].split() if splits else 1
    return nodes
