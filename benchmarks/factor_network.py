"""The factor network beside a dense NumPy product, and on a large generated book.

    python benchmarks/factor_network.py [--loans 15000] [--large 200000] [--graph]

The books are generated: 24 correlated, heavy-tailed columns, like financial ratios. Both sides must
find the same links. With --graph, the large network is also measured by GDS and stored, in a
private server of its own.
"""

import argparse
import json
import resource
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from history import timed
from riskgraph import FactorNetwork
from riskgraph.network.similarity.features import SimilarityFeatures, factor_network
from riskgraph.store.connection import Database, open_database
from riskgraph.store.server.process import PrivateServer


def ratios(loans: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    common = random.normal(size=(loans, 6)) @ random.normal(size=(6, 24))
    size = np.sqrt(4 / random.chisquare(4, (loans, 1)))
    return pd.DataFrame((common + 1.5 * random.normal(size=(loans, 24))) * size).add_prefix("x")


def dense_edges(book: pd.DataFrame, variance: float = 0.95, gamma: float = 0.10) -> np.ndarray:
    scores = ((book - book.mean()) / book.std()).to_numpy()
    left, singular, _ = np.linalg.svd(scores, full_matrices=False)
    kept = np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), variance) + 1
    factors = (left * singular)[:, :kept] / np.sqrt(book.shape[1])
    # The copy avoids NumPy's path for a product with its own transpose, which is slower here.
    linked = factors @ factors.T.copy() > ndtri(gamma) - ndtri(2 / (len(book) - 1))
    pairs = np.column_stack(np.divmod(np.flatnonzero(linked), len(book)))
    return pairs[pairs[:, 0] < pairs[:, 1]]


def cost(work: Callable[[], np.ndarray]) -> tuple[np.ndarray, float, float]:
    """The result, the least CPU seconds of three runs, and the peak of memory in MB."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    result, peak = work(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, min(seconds), peak / 1e6


def beside_dense(book: pd.DataFrame) -> None:
    ours, our_time, our_memory = cost(lambda: FactorNetwork().fit(book).edges_)
    theirs, their_time, their_memory = cost(lambda: dense_edges(book))
    np.testing.assert_array_equal(ours, theirs)
    print(f"{len(book):,} loans, the same {len(ours):,} links on both sides")
    print(f"  riskgraph    {our_time:7.3f} s {our_memory:7.0f} MB")
    print(f"  dense NumPy  {their_time:7.3f} s {their_memory:7.0f} MB")
    speed, memory = their_time / our_time, their_memory / our_memory
    print(f"  {speed:.1f} times as fast in 1/{memory:.0f} of the memory")


@contextmanager
def scratch_database(folder: Path) -> Iterator[Database]:
    """A private server that is stopped afterwards; never one that the environment names."""
    server = PrivateServer(folder)
    try:
        with open_database(server.start()) as db:
            yield db
    finally:
        server.stop()


def on_the_graph(db: Database, book: pd.DataFrame, new: pd.DataFrame) -> None:
    loans, network = pd.Series(book.index).astype("str"), factor_network(None)
    db.write("store/unique_loan")
    db.driver.execute_query("UNWIND $ids AS id CREATE (:RiskgraphLoan {id: id})", ids=list(loans))
    fitted, _ = timed("fit, with GDS", lambda: SimilarityFeatures.fit(db, book, loans, network, 0))
    print(*fitted.notes, sep="\n")
    timed("store the network", lambda: fitted.publish(db))
    timed("replace it", lambda: fitted.publish(db))
    saved, _ = timed("save", lambda: json.dumps(fitted.to_state()))
    opened, _ = timed(
        f"open {len(saved) / 1e6:.0f} MB", lambda: SimilarityFeatures.from_state(json.loads(saved))
    )
    timed(f"place {len(new):,} applications", lambda: opened.transform(new, pd.Series(new.index)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loans", type=int, default=15_000)
    parser.add_argument("--large", type=int, default=200_000)
    parser.add_argument("--graph", action="store_true")
    options = parser.parse_args()

    everything = ratios(options.large + 1_000)
    book, new = everything[: options.large], everything[options.large :]
    network, _ = timed(f"{len(book):,} loans", lambda: FactorNetwork().fit(book))
    if options.graph:
        with tempfile.TemporaryDirectory() as folder, scratch_database(Path(folder)) as db:
            on_the_graph(db, book, new)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(network.edges_):,} links; this process peaked at {peak:.2f} GB")
    beside_dense(ratios(options.loans))


if __name__ == "__main__":
    main()
