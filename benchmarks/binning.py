"""SubFeatureBinner beside optbinning: fitting time, and information value in and out of sample.

    python benchmarks/binning.py speed [--rows 10000 1000000] [--seeds 5]
    python benchmarks/binning.py quality [--seeds 5] [--columns 12] [--trends auto none]

Times are against optbinning's defaults. Information value is compared under the same constraints
(8 bins, 5% of rows each, the same trend), by one formula applied to both tools' bins.
"""

import argparse
import time
import timeit
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from optbinning import OptimalBinning
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from datasets import DATA, DATASETS, SPECIAL_CODES, Labelled
from riskgraph import SubFeatureBinner
from riskgraph.models.binning.evidence import Totals, information_value, weight_of_evidence
from riskgraph.models.binning.search import Outcomes

TRENDS = {"auto": "auto", "none": None}


def generated(rows: int, seed: int) -> Labelled:
    """A rising risk, a valley, a skewed amount and a count; about one in ten defaults."""
    random = np.random.default_rng(seed)
    a, b, c, d = random.normal(size=(4, rows))
    X = pd.DataFrame({"rising": a, "valley": b, "amount": np.exp(9 + c), "count": (2 * d).round()})
    risk = 0.8 * a + 0.3 * b**2 - 0.4 * c + 0.3 * d - 3
    return X, (random.logistic(size=rows) < risk).astype(int)


def fit_time(binner: BaseEstimator, X: ArrayLike, y: np.ndarray, repeats: int) -> float:
    runs = timeit.repeat(
        lambda: binner.fit(X, y), timer=time.process_time, repeat=repeats, number=1
    )
    return float(np.median(runs))


def speed(rows: int, seeds: int) -> dict[str, float]:
    """CPU time for one column; each seed takes the next kind of column."""
    ours, theirs = [], []
    for seed in range(seeds):
        X, y = generated(rows, seed)
        column = X.iloc[:, [seed % X.shape[1]]]
        repeats = 5 if rows <= 100_000 else 1
        ours.append(fit_time(SubFeatureBinner(), column, y, repeats))
        theirs.append(fit_time(OptimalBinning(), column.to_numpy().ravel(), y, repeats))
    return {
        "riskgraph ms": 1000 * np.mean(ours),
        "optbinning ms": 1000 * np.mean(theirs),
        "times faster": sum(theirs) / sum(ours),
        "at least": min(np.divide(theirs, ours)),
    }


def peer_codes(
    column: pd.Series, y: np.ndarray, train: np.ndarray, trend: str | None, specials: list[int]
) -> np.ndarray:
    """optbinning's bin for every row, with blanks and each special code apart, as ours are."""
    numeric = column.dtype.kind in "fi"
    values = column.to_numpy(float if numeric else object)
    peer = OptimalBinning(
        dtype="numerical" if numeric else "categorical",
        max_n_bins=8,
        min_bin_size=0.05,
        monotonic_trend=trend,
        special_codes=specials or None,
    ).fit(values[train], y[train])
    codes = peer.transform(values, metric="indices").astype(int)
    for position, rows in enumerate([column.isna(), *(column == code for code in specials)]):
        codes[rows] = 100 + position
    return np.unique(codes, return_inverse=True)[1]


def quality(codes: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> list[float]:
    """Information value on training and held-out rows, and the held-out Gini of the trained WoE."""
    fitted, held = (
        (
            *Outcomes(y[rows] == 1, None).tally(codes[rows], codes.max() + 1),
            Totals.of(y[rows], None),
        )
        for rows in (train, test)
    )
    gini = 2 * roc_auc_score(y[test], -weight_of_evidence(*fitted)[codes[test]]) - 1
    return [information_value(*fitted).sum(), information_value(*held).sum(), gini]


def compare(name: str, X: pd.DataFrame, y: np.ndarray, seed: int, trend: str | None) -> Iterator:
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=seed)
    specials = SPECIAL_CODES.get(name, [])
    binner = SubFeatureBinner(monotonic=trend, special_codes=specials).fit(X.iloc[train], y[train])
    for column, codes in zip(X, binner.codes(X).T, strict=True):
        peer = peer_codes(X[column], y, train, trend, specials)
        kind = "numbers" if X[column].dtype.kind in "fi" else "categories"
        yield name, kind, *quality(codes, y, train, test), *quality(peer, y, train, test)


def books(seed: int, columns: int) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Each seed draws its own columns, from those with a choice of cuts."""
    yield "generated", *generated(10_000, seed)
    for name, read in DATASETS.items() if DATA.is_dir() else ():
        X, y = read()
        X = X.loc[:, X.nunique() > 2]
        yield name, X.sample(min(columns, X.shape[1]), axis="columns", random_state=seed), y


def ratios(seeds: int, columns: int, trend: str | None) -> pd.DataFrame:
    """Ours over optbinning's, summed over columns and seeds."""
    rows = [
        row
        for seed in range(seeds)
        for book in books(seed, columns)
        for row in compare(*book, seed, trend)
    ]
    figures = pd.DataFrame(rows).set_index([1, 0]).rename_axis(["kind", "data"])
    names = ["training IV", "held-out IV", "held-out Gini"]
    ours, theirs = (figures.iloc[:, at : at + 3].set_axis(names, axis=1) for at in (0, 3))
    table = ours.groupby(level=[0, 1]).sum() / theirs.groupby(level=[0, 1]).sum()
    table.loc[("all", "all"), :] = ours.sum() / theirs.sum()
    short = ours["training IV"] < 0.999 * theirs["training IV"] - 1e-12
    table["fits under 99.9%"] = short.groupby(level=[0, 1]).sum()
    table.loc[("all", "all"), "fits under 99.9%"] = short.sum()
    return table.rename_axis(columns=f"{len(figures)} fits")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "quality"])
    parser.add_argument("--trends", nargs="+", choices=TRENDS, default=list(TRENDS))
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--columns", type=int, default=12, help="per data set and seed")
    options = parser.parse_args()
    if options.what == "speed":
        speed(1000, 1)  # both tools load code on first use
        times = pd.DataFrame({rows: speed(rows, options.seeds) for rows in options.rows}).T
        print("Fitting one generated column", times.round(1).to_string(), sep="\n")
        return
    for trend in map(TRENDS.get, options.trends):
        print(f"\nriskgraph over optbinning, monotonic = {trend}")
        print(ratios(options.seeds, options.columns, trend).round(4).to_string())


if __name__ == "__main__":
    main()
