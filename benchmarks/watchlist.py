"""How much of a generated bank's watchlist is loans that fell further behind.

    python benchmarks/watchlist.py [--loans 2000] [--seeds 1 2 3] [--months 5] [--max-age 24]

Each bank is trained on in November 2023, and then refreshed month by month, across a new year and
the filing of accounts. The loans that fell further behind are read from the tape itself: those
that were scored, with more days past due than a month before. The target is at least 95% of them
listed, and no more than half as many others. `--calendar` trains as models of format 1 were.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph import Portfolio
from riskgraph.store.server.process import PrivateServer
from riskgraph.synthetic.bank import generate

TRAINED = "2023-11-30"


def months_of(folder: Path, seed: int, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    bank = generate(options.loans, seed=seed, ledger_share=options.ledger_share)
    bank.write(folder)
    settings = folder / "riskgraph.toml"
    text = settings.read_text().replace("_months = 36", f"_months = {options.max_age}")
    calendar = str(options.calendar).lower()
    settings.write_text(
        text.replace("[model]", f'[model]\nscoring = "monitoring"\ncalendar = {calendar}')
    )
    book = Portfolio(folder)
    book.load()
    trained = book.train(TRAINED)
    book.score(as_of=TRAINED)
    days = bank.tape.pivot(index="loan", columns="month", values="days_past_due")
    rose = days.fillna(0).diff(axis=1) > 0
    for month in pd.date_range(TRAINED, periods=options.months + 1, freq="ME")[1:]:
        result = book.refresh(month)
        behind = set(rose.index[rose[month]]) & set(result.scores["loan_id"])
        listed = set(result.watchlist["loan_id"])
        yield {
            "seed": seed,
            "auc": trained.auc,
            "month": f"{month:%Y-%m}",
            "scored": len(result.scores),
            "behind": len(behind),
            "listed": len(behind & listed),
            "others": len(listed - behind),
            "worst_psi": result.drift["psi"].max(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loans", type=int, default=2000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--months", type=int, default=5)
    parser.add_argument("--max-age", type=int, default=24)
    parser.add_argument("--ledger-share", type=float, default=0.7)
    parser.add_argument("--calendar", action="store_true")
    options = parser.parse_args()
    rows: list[dict[str, Any]] = []
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            try:
                rows += months_of(Path(folder), seed, options)
            finally:
                PrivateServer(Path(folder)).stop()
    table = pd.DataFrame(rows)
    met = (table["listed"] >= 0.95 * table["behind"]) & (table["others"] <= table["behind"] / 2)
    print(table.round(3).to_string(index=False))
    print(f"In all: {table[['behind', 'listed', 'others']].sum().to_dict()}.")
    print(f"The target is met in {met.sum()} of {len(met)} months.")


if __name__ == "__main__":
    main()
