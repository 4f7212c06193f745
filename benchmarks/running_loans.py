"""How much young loans teach, on generated books in which 70% are younger than the horizon.

python benchmarks/running_loans.py [SEEDS]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from riskgraph.intake.project import parse_settings
from riskgraph.intake.tables import empty_table
from riskgraph.models.ensemble.voting import VotingEnsemble
from riskgraph.pipeline.training.running import outcomes_so_far
from riskgraph.synthetic.term_loans import generate
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import UNLABELLED, LoanStatus
from riskgraph.timeline.rows import rows_of

COLUMNS = ["debt_ratio", "years_employed", "amount", "rate"]
ROLES = {role: role for role in ("opened", "closed", "defaulted", "term")}
SETTINGS = parse_settings({"loans": {"file": "loans.csv", **ROLES}})
# Loans are made for 17 months up to the first date, and all have been judged by the second.
TODAY, HINDSIGHT = pd.to_datetime(["2023-12-31", "2024-12-31"]).as_unit("s")


def labelled(count: int, seed: int, date: pd.Timestamp) -> tuple[LoanStatus, pd.DataFrame]:
    """The loans opened by `TODAY`, as they are known on `date`."""
    loans = generate(count * 29 // 17, months=29, seed=seed).loans
    loans, blank = loans[loans["opened"] <= TODAY].reset_index(drop=True), empty_table("loans")
    loans = loans.assign(id=loans["loan"], borrower=loans["loan"])
    loans = loans.reindex(columns=[*blank, *COLUMNS]).astype(blank.dtypes)
    status = LoanStatus(cut(Book(HINDSIGHT, loans), SETTINGS, date), SETTINGS)
    rows = rows_of(status, status.book.loans, date, 1)
    return status, rows.join(status.label(rows)).assign(share=1.0)


def main(seeds: int = 10) -> None:
    fresh, found = labelled(40_000, 1000, HINDSIGHT)[1], []
    for seed in range(seeds):
        status, rows = labelled(3000, seed, TODAY)
        young = outcomes_so_far(status, rows)
        ways = {
            "matured loans only": rows,
            "with young loans": young.combine_first(rows),
            "with hindsight": labelled(3000, seed, HINDSIGHT)[1],
        }
        for way, table in ways.items():
            table = table[(table["label"] != UNLABELLED) & (table["share"] > 0)]
            model = VotingEnsemble().fit(table[COLUMNS], table["label"].astype(int), table["share"])
            pds = model.predict_proba(fresh[COLUMNS])[:, 1]
            level = pds.mean() / fresh["label"].mean()
            found.append((way, roc_auc_score(fresh["label"], pds), level, np.abs(level - 1)))
    table = pd.DataFrame(found, columns=["way", "auc", "mean pd over true", "mean error in it"])
    means = table.groupby("way", sort=False).mean()
    ignored, taught, best = means["auc"]
    print(means.round(4), f"\nWon back: {(taught - ignored) / (best - ignored):.0%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
