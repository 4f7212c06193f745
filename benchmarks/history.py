"""As-of features of a generated loan tape, beside pandas `rolling` with `merge_asof`.

    python benchmarks/history.py [--loans 100000] [--months 48] [--snapshots 6]

Both sides give, for two columns, the latest value, its age and change, and the lowest, highest
and mean over 3, 6 and 12 months, and must agree. pandas gets the easy case: windows of a fixed
number of rows, which are right only for a tape without gaps or restatements. riskgraph's time
also covers the counts and the borrower's worst across loans, which pandas is spared.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.features.measure import measure
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import empty_table
from riskgraph.moments import DAY
from riskgraph.synthetic.bank import generate
from riskgraph.timeline.book import Book
from riskgraph.timeline.defaults import default_spells

COLUMNS = {"col_balance": "balance", "col_days_past_due": "days_past_due"}
SETTINGS = Settings.model_validate(
    {
        "loans": {"file": "-", "id": "loan", "borrower": "borrower", "closed": "closed"},
        "history": [{"file": "-", "name": "tape", "loan": "loan", "date": "month"}],
        "default": {"days_past_due": "days_past_due"},
    }
)


def generated_book(loans: int, months: int) -> Book:
    bank = generate(loans, months, ledger_share=0, turnover=False)
    granted = bank.loans.rename(columns={"loan": "id"})[["id", "borrower", "opened"]]
    tape = bank.tape.sort_values(["loan", "month"], ignore_index=True)
    records = pd.DataFrame({"subject": tape["loan"], "date": tape["month"], "known": tape["month"]})
    records = records.assign(**{name: tape[own].astype(float) for name, own in COLUMNS.items()})
    every_role = empty_table("loans").reindex(granted.index).assign(**granted)
    return Book(bank.date, every_role, history={"tape": records})


def with_pandas(book: Book, rows: pd.DataFrame) -> pd.DataFrame:
    tape = book.history["tape"].rename(columns=COLUMNS)
    values = tape[list(COLUMNS.values())]
    by_loan = values.groupby(tape["subject"], sort=False)
    parts = [values.add_prefix("latest "), by_loan.diff().add_prefix("change in ")]
    for months in (3, 6, 12):
        window = by_loan.rolling(months, min_periods=1)
        rolled = {"lowest": window.min(), "highest": window.max(), "mean": window.mean()}
        for name, part in rolled.items():
            parts.append(
                part.droplevel(0).add_prefix(f"{name} ").add_suffix(f" in {months} months")
            )
    rolled = pd.concat([tape[["subject", "known"]], *parts], axis=1).sort_values("known")
    joined = pd.merge_asof(
        rows[["id", "moment"]],
        rolled,
        left_on="moment",
        right_on="known",
        left_by="id",
        right_by="subject",
    )
    joined["days since the latest record"] = (joined["moment"] - joined["known"]) / DAY
    return joined.drop(columns=["id", "moment", "subject", "known"]).add_prefix("tape: ")


def timed(name: str, work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    result = work()
    spent = time.process_time() - start
    size = "{:>9,} x {}".format(*result.shape) if isinstance(result, pd.DataFrame) else ""
    print(f"{name:<32}{spent:7.2f} s of CPU  {size}")
    return result, spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loans", type=int, default=100_000)
    parser.add_argument("--months", type=int, default=48)
    parser.add_argument(
        "--snapshots", type=int, default=6, help="month ends to score every loan at"
    )
    options = parser.parse_args()

    book = generated_book(options.loans, options.months)
    ends = np.sort(book.history["tape"]["date"].unique())
    chosen = ends[np.linspace(len(ends) - 1, 0, options.snapshots).astype(int)[::-1]]
    rows = pd.concat([book.loans.assign(moment=end + DAY) for end in chosen], ignore_index=True)

    ours, our_time = timed("riskgraph", lambda: measure(book, rows, SETTINGS, None).values)
    theirs, their_time = timed("pandas rolling and merge_asof", lambda: with_pandas(book, rows))
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5, err_msg=name)
    print(f"The values agree; riskgraph is {their_time / our_time:.1f} times as fast.")
    timed("one row", lambda: measure(book, rows[-1:], SETTINGS, None).values)
    timed("spells of default", lambda: default_spells(book, SETTINGS))


if __name__ == "__main__":
    main()
