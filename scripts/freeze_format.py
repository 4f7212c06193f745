"""Store a small generated project as this release does, for every later release to open.

    python scripts/freeze_format.py tests/formats/1

Run it once for each new format. Never run it again over a format that has been released.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph import Portfolio
from riskgraph.store.connection import connect
from riskgraph.store.server.process import PrivateServer
from riskgraph.synthetic.economy import generate

NODES = "MATCH (n) RETURN elementId(n), labels(n), properties(n)"
TIES = "MATCH (a)-[r]->(b) RETURN elementId(a), elementId(b), type(r), properties(r)"
MORE_SETTINGS = """
[[history]]
file = "accounts.csv"
party = "firm"
date = "date"
lag_days = 60

[events]
file = "enquiries.csv"
party = "firm"
date = "date"

[thin_file]

[factor_network]
gamma = 0.2
"""


def write_project(folder: Path) -> None:
    economy, random = generate(firms=500, months=26, seed=3, contagion=3), np.random.default_rng(0)
    economy.write(folder)
    settings = (folder / "riskgraph.toml").read_text() + MORE_SETTINGS
    settings = settings.replace("horizon_months = 12", "horizon_months = 6")
    (folder / "riskgraph.toml").write_text(settings.replace("lgd =", 'return = "gain"\nlgd ='))
    loans = economy.tables()["loans"]
    gain = np.where(loans["defaulted"].notna(), -40, random.normal(6, 1, len(loans)).round(1))
    ended = loans["closed"].notna() | loans["defaulted"].notna()
    loans.assign(gain=pd.Series(gain).where(ended)).to_csv(folder / "loans.csv", index=False)
    dated = loans[["firm", "opened"]].set_axis(["firm", "date"], axis=1).drop_duplicates()
    dated[::3].to_csv(folder / "enquiries.csv", index=False)
    sales = random.integers(100, 999, len(dated))
    dated.assign(sales=sales).to_csv(folder / "accounts.csv", index=False)


def tagged(value: Any) -> dict[str, str]:
    """A Neo4j date or time, as JSON."""
    return {f"${type(value).__name__}": value.iso_format()}


def export_graph(folder: Path) -> bytes:
    with connect(folder) as db:
        nodes, ties = (db.driver.execute_query(query).records for query in (NODES, TIES))
    place = {node[0]: number for number, node in enumerate(nodes)}
    graph = {
        "nodes": [node[1:].values() for node in nodes],
        "ties": [[place[source], place[target], *rest] for source, target, *rest in ties],
    }
    text = json.dumps(graph, default=tagged).replace(str(folder), "project")
    return gzip.compress(text.encode(), mtime=0)


def main(target: Path) -> None:
    target.mkdir(parents=True)
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        write_project(folder)
        try:
            portfolio = Portfolio(folder)
            portfolio.load()
            print(portfolio.train())
            portfolio.score(out=target / "scores.csv.gz")
            applications = pd.read_csv(folder / "loans.csv", dtype=str).tail(100)
            applications.assign(opened=None).to_csv(target / "applications.csv", index=False)
            portfolio.score(target / "applications.csv", out=target / "decisions.csv.gz")
            portfolio.export(target / "model.riskgraph")
            (target / "graph.json.gz").write_bytes(export_graph(folder))
        finally:
            PrivateServer(folder).stop()
        shutil.copy(folder / "riskgraph.toml", target)
        unneeded = shutil.ignore_patterns("cache", "neo4j*", "*lock", "reports", ".gitignore")
        shutil.copytree(folder / ".riskgraph", target / "state", ignore=unneeded)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
