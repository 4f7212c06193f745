"""The compiled loops over trees. Scoring a few loans does without them, and so without numba."""

import numpy as np
from numba import njit

BLOCK = 128  # rows that walk a tree side by side, which hides the wait for memory


@njit(cache=True, nogil=True)
def means_and_heights(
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
def leaf_sums(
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
def path_sums(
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
