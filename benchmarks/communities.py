"""Judge and time the edge rule, communities and snapshots, on a private server of its own.

python benchmarks/communities.py                 20,000 generated firms, a million payments
python benchmarks/communities.py --firms 1500 --months 48 --snapshots 16       the demo's size
python benchmarks/communities.py --customers 1.8 --noise 1                     sparser and noisier
python benchmarks/communities.py --bitcoin       the ratings of Bitcoin OTC, as dated links
"""

import argparse
import math
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import adjusted_rand_score

from datasets import DATA
from riskgraph.intake import settings
from riskgraph.network.communities.leiden import kept_edges
from riskgraph.network.snapshot import Snapshot
from riskgraph.network.structure import Network
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.store.connection import connect
from riskgraph.store.reading import read_book
from riskgraph.store.server.process import PrivateServer
from riskgraph.synthetic.economy import Economy, generate
from riskgraph.workflows.load import load

BITCOIN = """
[loans]
file = "loans.csv"
borrower = "target"
opened = "date"
outcome = "bad"

[links]
file = "ratings.csv"
source = "source"
target = "target"
date = "date"
"""


def write_bitcoin(folder: Path) -> None:
    """A link for each rating of trust. A book needs loans, so every rated trader has one open."""
    ratings = pd.read_csv(DATA / "bitcoin_otc/ratings.csv").query("rating > 0")
    ratings["date"] = pd.to_datetime(ratings["time"], unit="s").dt.date
    ratings[["source", "target", "date"]].to_csv(folder / "ratings.csv", index=False)
    loans = ratings.groupby("target")["date"].min().reset_index().assign(bad=np.nan)
    loans.to_csv(folder / "loans.csv", index=False)
    (folder / "riskgraph.toml").write_text(BITCOIN)


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - start:.1f} s")


def harmonic_error(snapshot: Snapshot) -> pd.Series:
    """The relative error of the feature against a full search from each of 300 parties."""
    parties = len(snapshot.parties)
    edges = kept_edges(snapshot.ties, parties)
    graph = sparse.csr_array((edges["weight"], (edges["source"], edges["target"])), [parties] * 2)
    chosen = np.random.default_rng(0).choice(edges["source"].unique(), 300)
    hops = shortest_path(graph, directed=False, unweighted=True, indices=chosen)
    exact = np.nanmean(1 / np.where(np.isfinite(hops) & (hops > 0), hops, np.nan), axis=1)
    return (snapshot.parties["harmonic centrality"].iloc[chosen] / exact - 1).abs()


def compare_with_chains(network: Network, rule: EdgeRule, economy: Economy) -> None:
    loans = economy.loans
    running = loans["firm"][loans["closed"].isna() & loans["defaulted"].isna()].unique()
    plain = EdgeRule(scale=math.inf)
    for name, each in ("the learned rule", rule), ("all ties, the default resolution", plain):
        found = network.history(economy.date, each).members[running]
        rand = adjusted_rand_score(economy.chains[running], found)
        print(
            f"Adjusted Rand with the planted chains, firms with a running loan, {name}: {rand:.3f}"
        )


def measure(network: Network, snapshots: int) -> EdgeRule:
    date, loans = network.book.date, network.book.loans
    failed = loans.groupby("borrower")["defaulted"].min()
    dates = [*pd.date_range(end=date, periods=snapshots, freq="2ME")[:-1], date]
    with timed("In all"):
        with timed("The rule search"):
            rule = network.learn_rule(date)
        with timed(f"{snapshots} snapshots, two months apart"):
            for day in dates:
                network.snapshot(day, rule, failed[failed <= day])
        with timed("The history"):
            history = network.history(date, rule)
    with timed("A snapshot and the history from the cache"):
        network.snapshot(date, rule, failed[failed <= date])
        network.history(date, rule)
    print(rule.describe(), rule.search.to_string(), history.periods.to_string(), sep="\n")
    print(history.events["event"].value_counts().to_dict())
    # Features never see the ties that are read from before a failure.
    error = harmonic_error(network.snapshot(date, rule, failed[:0]))
    print(f"Error of harmonic centrality: mean {error.mean():.1%}, largest {error.max():.1%}")
    return rule


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--firms", type=int, default=20_000)
    parser.add_argument("--months", type=int, default=32)
    parser.add_argument("--customers", type=float, default=2.6)
    parser.add_argument("--noise", type=float, default=0.3)
    parser.add_argument("--snapshots", type=int, default=6)
    parser.add_argument("--bitcoin", action="store_true")
    options = parser.parse_args()
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as name:
        folder, economy = Path(name), None
        if options.bitcoin:
            write_bitcoin(folder)
        else:
            economy = generate(
                options.firms, options.months, customers=options.customers, noise=options.noise
            )
            economy.write(folder)
        try:
            print(load(folder).summary())
            with connect(folder) as db:
                network = Network(
                    db, read_book(db, folder), settings.NetworkSettings(), folder / "cache", 0
                )
                rule = measure(network, options.snapshots)
                if economy:
                    compare_with_chains(network, rule, economy)
        finally:
            PrivateServer(folder).stop()


if __name__ == "__main__":
    main()
