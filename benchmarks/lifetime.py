"""Lifetime pds and losses against the truth, on generated banks whose hazards are known.

python benchmarks/lifetime.py [--bank NAME] [--loans N] [--seed N]
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

from riskgraph import Portfolio
from riskgraph.store.server.control import stop
from riskgraph.synthetic.term_loans import generate

BANKS = {
    "instalments": {},
    "mortgages": {
        "months": 240,
        "watched": 144,
        "step": 3,
        "terms": (180, 360),
        "prepayment": 0.02,
    },
}
BANDS = [0, 12, 24, 36, 60, 120, 240, 360]


def against_truth(loans: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each figure over its true value, by band of remaining months and in all."""
    loans = loans.set_index("loan_id").loc[truth.index]
    due = truth["ecl_12m"].where(loans["stage"] == 1, truth["ecl_lifetime"])
    figures = truth.drop(columns="months_left").assign(ecl=due)
    band = pd.cut(truth["months_left"], BANDS).astype("str")
    sums = [table[figures.columns].groupby(band).sum() for table in (loans, figures)]
    ratios = (sums[0] / sums[1]).assign(loans=band.value_counts())
    ratios.loc["all"] = [*(sums[0].sum() / sums[1].sum()), len(truth)]
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bank", choices=BANKS, default="instalments")
    parser.add_argument("--loans", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    bank = generate(given.loans, seed=given.seed, **BANKS[given.bank])
    with tempfile.TemporaryDirectory() as folder:
        bank.write(folder)
        book = Portfolio(folder)
        try:
            book.load()
            book.train()
            started = time.process_time()
            losses = book.ecl()
            seconds = time.process_time() - started
        finally:
            stop(Path(folder))
    print(losses, against_truth(losses.loans, bank.truth).round(3), sep="\n\n")
    print(f"ecl took {seconds:.1f} s of CPU in Python")


if __name__ == "__main__":
    main()
