"""How long `refresh` and `backtest` take on a generated bank with many stored runs.

    python benchmarks/month_end.py [--loans 200000] [--runs 36]

Every loan is open throughout. To spare the time of scoring every month, the earlier runs are
copies of one, so the back-test's verdicts mean nothing here.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from history import timed
from riskgraph import Portfolio
from riskgraph.store.connection import connect
from riskgraph.store.scores import Run, Scored, publish
from riskgraph.store.server.process import PrivateServer
from riskgraph.synthetic.bank import generate


def measure(folder: Path, loans: int, runs: int) -> None:
    bank = generate(loans, months=runs + 2, ledger_share=0, turnover=False)
    bank.write(folder)
    *earlier, last, _ = pd.date_range(end=bank.date, periods=runs + 1, freq="ME", unit="s")
    book = Portfolio(folder)
    book.load()
    book.train(last, graph=False)
    scores, scoring = timed("score", lambda: book.score(as_of=last))
    stored = Scored(scores.set_index("loan_id"), pd.DataFrame())
    with connect(folder) as db:
        for date in earlier:
            publish(db, Run(date, scores["model"][0]), lambda: stored)
    refreshing = timed("refresh", book.refresh)[1]
    print(f"A refresh takes {refreshing / scoring:.2f} times as long as scoring alone.")
    timed("backtest", book.backtest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loans", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=36)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            measure(Path(folder), options.loans, options.runs)
        finally:
            PrivateServer(Path(folder)).stop()


if __name__ == "__main__":
    main()
