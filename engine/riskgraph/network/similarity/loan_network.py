"""What the networks of similar loans share: standardised columns, edges and a saved form."""

import base64
import io
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from riskgraph.errors import InputError, nearest
from riskgraph.models.raw_values import as_frame, as_numbers
from riskgraph.threads import one_blas_thread

NEW = -1
# Values are clipped at this many standard deviations, so that no product overflows.
FARTHEST = 1e9


class LoanNetwork(BaseEstimator):
    """Loans as points, linked where they are alike.

    A blank or infinite value counts as its column's mean, and a constant column is left out.
    Points are kept in single precision. That halves a saved model, and it drops the last bits of
    a matrix product, which can depend on the other rows.
    """

    name: ClassVar[str]
    _saved: ClassVar[tuple[str, ...]] = ("mean_", "scale_", "points_", "edges_")

    def fit(self, X: Any, y: object = None) -> Self:
        """Link the rows of a table of numbers. `y` is not used."""
        frame = as_frame(X)
        if len(frame) < 2 or not frame.shape[1]:
            raise InputError(
                f"A network needs at least 2 loans and 1 column; X has {len(frame)} sample(s) "
                f"and {frame.shape[1]} column(s)."
            )
        self.columns_ = list(frame.columns)
        self.n_features_in_ = len(self.columns_)
        numbers = self._numbers(frame)
        # Rows are sorted by content, so that the result does not depend on their order in X.
        order = np.argsort(row_hashes(numbers), kind="stable")
        numbers = numbers[order]
        self.mean_, self.scale_ = _moments(numbers)
        with one_blas_thread():
            self.edges_ = self._link(self._standardised(numbers), order)
        return self

    def points(self, X: Any) -> np.ndarray:
        """Give the coordinates of loans in the space where links are drawn.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Loans with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_axes)
            Comparable with `points_`, the coordinates of the training loans.

        Examples
        --------
        >>> from riskgraph import FactorNetwork
        >>> FactorNetwork().fit([[1, 2], [2, 4], [3, 6]]).points([[2, 4]]).tolist()
        [[0.0]]
        """
        check_is_fitted(self)
        frame = as_frame(X)
        if not isinstance(X, pd.DataFrame) and frame.shape[1] == self.n_features_in_:
            frame = frame.set_axis(self.columns_, axis=1)
        return self._project(self._standardised(self._numbers(frame))).astype(np.float32)

    def neighbours(self, X: Any, own: ArrayLike | None = None) -> sparse.csr_array:
        """Find the training loans that each row would be linked to, leaving the network as it is.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Loans with the columns seen in `fit`. No row affects another's result.
        own : array-like of shape (n_rows,), optional
            Each row's position among the training loans, or -1. No loan is its own neighbour.

        Returns
        -------
        sparse array of shape (n_rows, n_training_loans)
            True where the two would be linked.

        Examples
        --------
        >>> from riskgraph import FactorNetwork
        >>> network = FactorNetwork(gamma=0.9).fit([[0], [1], [0], [1], [9]])
        >>> network.neighbours([[8]]).indices.tolist()
        [4]
        """
        points = self.points(X)
        own = np.full(len(points), NEW) if own is None else np.asarray(own, dtype=int)
        if own.shape != (len(points),) or ((own < NEW) | (own >= len(self.points_))).any():
            raise InputError("own must give each row's position among the training loans, or -1.")
        found = self._place(points.astype(float), own)
        starts = np.cumsum([0, *map(len, found)])
        ends = np.concatenate([np.empty(0, dtype=int), *found])
        shape = (len(points), len(self.points_))
        return sparse.csr_array((np.ones(len(ends), bool), ends, starts), shape).sorted_indices()

    @property
    def notes(self) -> list[str]:
        """Warnings for the user, such as that the network was capped."""
        return []

    def to_state(self) -> dict[str, Any]:
        arrays = packed(**{name: getattr(self, name) for name in self._saved})
        return {"settings": self.get_params(), "columns": self.columns_, "arrays": arrays}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        network = cls(**state["settings"])
        network.columns_, network.n_features_in_ = state["columns"], len(state["columns"])
        for name, array in unpacked(state["arrays"]).items():
            setattr(network, name, array)
        return network

    def _link(self, standardised: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Learn `points_` and return the edges. Row i here is the caller's row `order[i]`."""
        raise NotImplementedError

    def _place(self, points: np.ndarray, own: np.ndarray) -> list[np.ndarray]:
        """The positions of each point's neighbours."""
        raise NotImplementedError

    def _project(self, standardised: np.ndarray) -> np.ndarray:
        return standardised

    def _numbers(self, frame: pd.DataFrame) -> np.ndarray:
        for name in self.columns_:
            if name not in frame:
                raise InputError(
                    f"The {self.name} network was built on the column {name!r}, which is missing."
                    + nearest(name, frame.columns)
                )
        numbers = np.column_stack([as_numbers(frame[name]) for name in self.columns_])
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _standardised(self, numbers: np.ndarray) -> np.ndarray:
        varies = self.scale_ > 0
        scores = (numbers[:, varies] - self.mean_[varies]) / self.scale_[varies]
        return np.where(np.isnan(scores), 0, scores.clip(-FARTHEST, FARTHEST))


def _moments(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and sample deviation, over its filled cells; 0 and 0 if it is constant."""
    varies = np.fmax.reduce(numbers) > np.fmin.reduce(numbers)
    mean, scale = np.zeros((2, numbers.shape[1]))
    mean[varies] = np.nanmean(numbers[:, varies], axis=0)
    scale[varies] = np.nanstd(numbers[:, varies], axis=0, ddof=1)
    return mean, scale


def row_hashes(matrix: np.ndarray) -> np.ndarray:
    """A number for each row that depends only on what it holds."""
    if not matrix.shape[1]:
        return np.zeros(len(matrix), dtype=np.uint64)
    # Adding 0 turns -0.0 into 0.0, whose bits differ.
    return pd.util.hash_pandas_object(pd.DataFrame(matrix + 0.0), index=False).to_numpy()


def sorted_pairs(one: np.ndarray, other: np.ndarray, loans: int) -> np.ndarray:
    """Each pair once, with the lower position first, in order.

    >>> sorted_pairs(np.array([2, 1, 0]), np.array([0, 0, 2]), 3).tolist()
    [[0, 1], [0, 2]]
    """
    keys = np.sort(np.minimum(one, other).astype(np.int64) * loans + np.maximum(one, other))
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], loans))


def packed(**arrays: Any) -> str:
    """Arrays as the Base64 of an .npz file: a fraction of the size of JSON lists, and quicker."""
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return base64.b64encode(file.getvalue()).decode()


def unpacked(text: str) -> dict[str, np.ndarray]:
    """The arrays that `packed` wrote."""
    with np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) as arrays:
        return dict(arrays)
