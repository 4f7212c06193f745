"""One application through an export, beside optbinning; over HTTP; and from a cold Python.

    python benchmarks/deployment.py [REQUESTS]

It trains a scorecard and an ensemble on German credit, in the server that NEO4J_URI names (which
must be empty) or else in a private one. Times are CPU times, but for a client's and a cold start's.
"""

import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from datasets import german_credit
from riskgraph import Portfolio, load_model
from riskgraph.store.server.process import PrivateServer

CLIENTS = 16
COLD = (
    "import sys, json, pandas, riskgraph; "
    "riskgraph.load_model(sys.argv[1]).score(pandas.DataFrame([json.loads(sys.argv[2])]))"
)


def exports(folder: Path, loans: pd.DataFrame) -> dict[str, Path]:
    loans.to_csv(folder / "loans.csv", index=False)
    settings, paths = '[loans]\nfile = "loans.csv"\noutcome = "bad"\n[model]\nkind = "{}"\n', {}
    try:
        for kind in ("scorecard", "ensemble"):
            (folder / "riskgraph.toml").write_text(settings.format(kind))
            portfolio = Portfolio(folder)
            portfolio.load()
            portfolio.train()
            paths[kind] = portfolio.export(folder / f"{kind}.riskgraph").path
    finally:
        PrivateServer(folder).stop()
    return paths


def peer(X: pd.DataFrame, y: np.ndarray) -> Callable:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    process = BinningProcess(list(X), categorical_variables=list(X.select_dtypes("str")))
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    return Scorecard(process, LogisticRegression(), "pdo_odds", scale).fit(X, y).score


def one_row(scorers: dict[str, Callable], X: pd.DataFrame) -> None:
    times: dict[str, list[float]] = {name: [] for name in scorers}
    for first in range(0, 100, 20):
        for name, score in scorers.items():
            for row in (X[at : at + 1].copy() for at in range(first, first + 20)):
                start = time.thread_time()
                score(row)
                times[name].append(1000 * (time.thread_time() - start))
    for name, taken in times.items():
        ratio = np.median(times["optbinning"]) / np.median(taken)
        print(f"{name}: {np.median(taken):.2f} ms for one row, {ratio:.1f}x optbinning")


def waits(port: int, bodies: list[str]) -> list[float]:
    """The milliseconds that one client waits for each answer, all of which must be scores."""
    taken = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for body in bodies:
            start = time.perf_counter()
            connection.request("POST", "/score", body.encode())
            assert "pd" in json.load(connection.getresponse())
            taken.append(1000 * (time.perf_counter() - start))
    return taken


def over_http(path: Path, bodies: list[str], requests: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with psutil.Popen(
        [sys.executable, "-m", "riskgraph", "serve", path, f"--port={port}"]
    ) as server:
        try:
            while server.poll() is None and not server.net_connections():
                time.sleep(0.2)
            median, worst = np.percentile(waits(port, bodies[:500]), [50, 99])
            print(f"one client waits {median:.1f} ms, and {worst:.1f} ms at the 99th percentile")
            memory, spent = server.memory_info().rss, sum(server.cpu_times()[:2])
            shares = np.array_split(np.resize(bodies, requests), CLIENTS)
            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(lambda share: waits(port, share.tolist()), shares))
            after = server.memory_info().rss
            each = 1000 * (sum(server.cpu_times()[:2]) - spent) / requests
            print(
                f"{requests:,} requests from {CLIENTS} clients: no error, {each:.2f} ms of the "
                f"server's CPU each, memory {memory / 1e6:.0f} MB to {after / 1e6:.0f} MB"
            )
        finally:
            server.terminate()


def cold(path: Path, body: str) -> None:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", COLD, path, body], check=True)
    taken = time.perf_counter() - start
    print(f"from a cold Python to the first score and its exit: {taken:.2f} s")


def main(requests: int) -> None:
    X, y = german_credit()
    bodies = X.to_json(orient="records", lines=True).splitlines()
    with tempfile.TemporaryDirectory() as folder:
        paths = exports(Path(folder), X.assign(bad=y))
        ours = {kind: load_model(path).score for kind, path in paths.items()}
        one_row({"optbinning": peer(X, y)} | ours, X)
        cold(paths["ensemble"], bodies[0])
        over_http(paths["ensemble"], bodies, requests)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
