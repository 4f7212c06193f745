"""The latent factor network of Ahelegbey, Giudici and Hadji-Misheva (2019)."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from riskgraph.errors import InputError
from riskgraph.network.similarity.loan_network import LoanNetwork, row_hashes, sorted_pairs
from riskgraph.progress import log

BLOCK_PRODUCTS = 250_000  # 2 MB, which stays in the processor's cache
FEWEST_BLOCK_ROWS = 16


class FactorNetwork(LoanNetwork):
    """Link loans that lie far from the average in the same direction.

    With U D V' the singular value decomposition of the n by p standardised columns, the factors
    are F = U D / sqrt(p). Loans i and j are linked when Phi(theta + F_i . F_j) > gamma, where
    theta = Phi^-1(2 / (n - 1)).

    Parameters
    ----------
    variance : float, default=0.95
        The fewest factors that explain this share of the variance are kept.
    gamma : float, default=0.10
        The probability of a link above which it is drawn.
    max_edges : int, default=5_000_000
        A network that would have more links is capped: a link stays only if it is among the
        `max_edges // n` strongest of one of its two loans. No linked loan becomes isolated.

    Attributes
    ----------
    edges_ : ndarray of shape (n_edges, 2)
        Pairs of row positions i < j, in order.
    n_factors_ : int
        The number of factors kept.
    cap_ : int or None
        How many links each loan could keep, or None if the network is exact.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> X[[3, 7]] = 9
    >>> FactorNetwork(gamma=0.99).fit(X).edges_.tolist()
    [[3, 7]]
    """

    name = "factor"
    _saved = (*LoanNetwork._saved, "loadings_", "_weakest")

    def __init__(self, variance: float = 0.95, gamma: float = 0.10, max_edges: int = 5_000_000):
        self.variance = variance
        self.gamma = gamma
        self.max_edges = max_edges

    def fit(self, X: Any, y: object = None) -> Self:
        """Link the rows of a table of numbers.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_loans, n_columns)
            A row for each loan. A blank or infinite value counts as its column's mean.
        y : None
            Ignored.

        Returns
        -------
        FactorNetwork
            The fitted network. See the class for an example.
        """
        if not 0 < self.variance <= 1:
            raise InputError(f"variance is {self.variance}; it must be above 0 and at most 1.")
        if not 0 < self.gamma < 1:
            raise InputError(f"gamma is {self.gamma}; it must lie between 0 and 1.")
        if not self.max_edges >= 1:
            raise InputError(f"max_edges is {self.max_edges}; it must be at least 1.")
        super().fit(X)
        for note in self.notes:
            log.warning(note)
        return self

    @property
    def n_factors_(self) -> int:
        return self.loadings_.shape[1]

    @property
    def threshold_(self) -> float:
        """The product of factors above which two loans are linked."""
        return float(ndtri(self.gamma) - ndtri(min(2 / (len(self.points_) - 1), 1)))

    @property
    def cap_(self) -> int | None:
        return self._links_per_loan() if len(self._weakest) else None

    @property
    def notes(self) -> list[str]:
        if self.cap_ is None:
            return []
        return [
            f"The factor network of {len(self.points_):,} loans would have more than "
            f"{self.max_edges:,} links, so it is capped at each loan's {self.cap_:,} strongest, "
            f"{len(self.edges_):,} in all; raise gamma or max_edges for an exact network."
        ]

    def _link(self, standardised: np.ndarray, order: np.ndarray) -> np.ndarray:
        self.loadings_ = _loadings(standardised, self.variance)
        factors = self._project(standardised)
        self.points_ = factors.astype(np.float32)[np.argsort(order)]
        self._weakest = np.empty(0, dtype=int)
        norms = np.linalg.norm(factors, axis=1)
        longest = np.argsort(-norms, kind="stable")
        pairs = _pairs_above(factors[longest], norms[longest], self.threshold_, self.max_edges)
        ends = self._strongest_pairs() if pairs is None else order[longest][pairs]
        return sorted_pairs(ends[0], ends[1], len(order))

    def _project(self, standardised: np.ndarray) -> np.ndarray:
        return standardised @ self.loadings_

    def _links_per_loan(self) -> int:
        return max(int(self.max_edges) // len(self.points_), 1)

    def _longest_first(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the training loans by falling norm, and their factors in that order."""
        factors = self.points_.astype(float)
        order = np.lexsort((row_hashes(factors), -np.linalg.norm(factors, axis=1)))
        return order, np.ascontiguousarray(factors[order])

    def _strongest_pairs(self) -> np.ndarray:
        from riskgraph.network.similarity.factor_search import strongest  # numba is slow to import

        order, factors = self._longest_first()
        chosen = strongest(factors, self.threshold_, self._links_per_loan())
        self._weakest = chosen[:, -1].copy()
        chooser, place = np.nonzero(chosen >= 0)
        return order[np.stack([chooser, chosen[chooser, place]])]

    def _place(self, points: np.ndarray, own: np.ndarray) -> list[np.ndarray]:
        from riskgraph.network.similarity.factor_search import placed

        order, factors = self._longest_first()
        own = np.where(own < 0, own, np.argsort(order)[own])
        found = placed(points, own, factors, self.threshold_, self.cap_ or 0, self._weakest)
        return [order[neighbours] for neighbours in found]


def _loadings(standardised: np.ndarray, variance: float) -> np.ndarray:
    """V / sqrt(p) for the factors that are kept. It is taken from the p by p matrix V D^2 V'."""
    columns = standardised.shape[1]
    if not columns:
        return np.empty((0, 0))
    squares, directions = np.linalg.eigh(standardised.T @ standardised)
    explained = np.cumsum(squares[::-1].clip(0))
    kept = np.searchsorted(explained / explained[-1], variance - 1e-12) + 1
    return np.ascontiguousarray(directions[:, ::-1][:, :kept] / np.sqrt(columns))


def _pairs_above(
    factors: np.ndarray, norms: np.ndarray, threshold: float, most: int
) -> np.ndarray | None:
    """The two ends of each pair whose product is above `threshold`; None if more than `most`.

    Rows are sorted by falling norm. A product cannot exceed the product of the two norms, so each
    block of rows is compared with only the few rows after it, and most loans with none.
    """
    pairs, count, start = [np.empty((2, 0), dtype=int)], 0, 0
    while start < len(factors):
        reach = int(np.count_nonzero(norms[start:] * norms[start] >= threshold - 1e-9))
        if reach < 2:
            break
        stop = start + min(max(BLOCK_PRODUCTS // reach, FEWEST_BLOCK_ROWS), reach)
        products = factors[start:stop] @ factors[start : start + reach].T
        ends = np.stack(np.divmod(np.flatnonzero(products > threshold), reach))
        pairs.append(ends[:, ends[0] < ends[1]] + start)
        count += pairs[-1].shape[1]
        if count > most:
            return None
        start = stop
    return np.concatenate(pairs, axis=1)
