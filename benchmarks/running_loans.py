"""How much young loans teach, on generated books in which 70% are younger than the horizon.

python benchmarks/running_loans.py [--seeds 6] [--loans 3000] [--commands] [BOOK ...]

Each model is judged against the true pds of today's loans, as applications and as open loans. The
ensemble is fitted on the rows and labels that `train` would refit on, without a server. With
`--commands`, the books go through `load`, `train` and `score` instead.
"""

import argparse
import os
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from riskgraph import Portfolio
from riskgraph.intake.project import parse_settings
from riskgraph.intake.tables import empty_table
from riskgraph.models.ensemble.voting import VotingEnsemble
from riskgraph.moments import DAYS_PER_MONTH
from riskgraph.pipeline.training.sample import draw_sample
from riskgraph.pipeline.view import BookView, Visibility
from riskgraph.store.server.process import PrivateServer
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import UNLABELLED, LoanStatus

TODAY, HINDSIGHT = pd.to_datetime(["2023-12-31", "2024-12-31"]).as_unit("s")
SETTINGS = """
[loans]
file = "loans.csv"
id = "id"
opened = "opened"
defaulted = "defaulted"
[model]
exported = 2023-12-31
"""
SLOPES = np.array([0.6, -0.45, 0.35, 0.3, -0.25, 0.2, 0.15, -0.1, 0, 0, 0, 0])
COLUMNS = [f"trait_{number}" for number in range(len(SLOPES))]
AGES = np.arange(0, 40, 0.05)
# For each book: the hazard by age in months, and how much riskier the young loans are, in
# log-hazard, by their first trait and again for a reason that is in no column.
BOOKS = {
    "level": (1.0 * (AGES > 3), 0),
    "rising": (np.minimum(AGES / 10, 1) ** 2, 0),
    "falling": (0.15 + np.exp(-AGES / 4), 0),
    "rising, riskier young": (np.minimum(AGES / 10, 1) ** 2, 0.3),
    "falling, safer young": (0.15 + np.exp(-AGES / 4), -0.3),
}


def generate(name: str, count: int, seed: int) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """Loans of 17 months and all their defaults; and true pds by loan, for each question."""
    (hazard, shift), random = BOOKS[name], np.random.default_rng(seed)
    days = random.integers(0, 522, count)
    age, young = (days + 1) / DAYS_PER_MONTH, days < 365
    traits = random.normal(size=(count, len(SLOPES)))
    traits[:, 0] += shift * young / SLOPES[0]
    risk = np.exp(traits.round(3) @ SLOPES + shift * young)
    total = np.cumsum(hazard + 1e-9)
    total *= 0.06 / np.interp(12, AGES, total)
    life = np.interp(random.exponential(size=count) / risk, total, AGES, right=np.nan)
    loans = pd.DataFrame(traits.round(3), columns=COLUMNS).assign(
        id=[f"L{number}" for number in range(count)], opened=TODAY - pd.to_timedelta(days, "D")
    )
    loans["defaulted"] = loans["opened"] + pd.to_timedelta(life * DAYS_PER_MONTH // 1, "D")

    def pds(start: np.ndarray | int) -> pd.Series:
        ahead = np.interp(start + 12, AGES, total) - np.interp(start, AGES, total)
        return pd.Series(-np.expm1(-risk * ahead), loans["id"])

    running = ~(loans["defaulted"] <= TODAY).to_numpy()
    return loans, {"application": pds(0), "monitoring": pds(age)[running]}


def judged(pds: np.ndarray, truth: pd.Series) -> tuple[float, float]:
    """The AUC to be expected from the true pds, and the mean pd over the true one."""
    bad, weight = np.repeat([1, 0], len(truth)), np.r_[truth, 1 - truth]
    return roc_auc_score(bad, np.tile(pds, 2), sample_weight=weight), pds.mean() / truth.mean()


def view_of(loans: pd.DataFrame, question: str, date: pd.Timestamp) -> BookView:
    settings, blank = parse_settings(tomllib.loads(SETTINGS)), empty_table("loans")
    loans = loans.rename(columns={name: f"col_{name}" for name in COLUMNS})
    loans = loans.assign(borrower=loans["id"])
    loans = loans.reindex(columns=blank.columns.union(loans.columns)).astype(blank.dtypes)
    status = LoanStatus(cut(Book(HINDSIGHT, loans), settings, date), settings)
    return BookView(None, Path(), settings, status, Visibility(1, False)).answering(question)


def by_ensemble(loans: pd.DataFrame, question: str, truth: pd.Series) -> dict[str, np.ndarray]:
    view, sample = draw_sample(view_of(loans, question, TODAY))
    rows, columns = sample.rows, [f"col_{name}" for name in COLUMNS]
    past = rows["moment"] <= TODAY
    labels = {
        "matured only": sample.matured,
        "young too": sample.labels(held_out=False),
        "hindsight": view_of(loans, question, HINDSIGHT).status.label(rows)["label"].to_numpy(),
    }
    scored = view.rows(view.book.loans.set_index("id").loc[truth.index].reset_index(), TODAY)
    X, new = (
        each[columns].assign(age=(each["moment"] - each["opened"]).dt.days)
        for each in (rows, scored)
    )
    found = {}
    for way, label in labels.items():
        used = (label != UNLABELLED) & past
        model = VotingEnsemble().fit(X[used], label[used], groups=rows["borrower"][used])
        found[way] = model.predict_proba(new)[:, 1]
    return found


def by_commands(loans: pd.DataFrame, truths: dict[str, pd.Series], folder: Path) -> dict:
    known = loans.assign(defaulted=loans["defaulted"].where(loans["defaulted"] <= TODAY))
    known.to_csv(folder / "loans.csv", index=False)
    (folder / "riskgraph.toml").write_text(SETTINGS, encoding="utf-8")
    portfolio = Portfolio(folder)
    portfolio.load(replace=True)
    print(portfolio.train().summary())
    applications = loans[["id", *COLUMNS]].assign(id="new " + loans["id"])
    running = portfolio.score().set_index("loan_id")["pd"][truths["monitoring"].index]
    scores = {"application": portfolio.score(applications)["pd"], "monitoring": running}
    return {question: {"commands": pds.to_numpy()} for question, pds in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("books", nargs="*", default=list(BOOKS))
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--loans", type=int, default=3000)
    parser.add_argument("--commands", action="store_true")
    options, found = parser.parse_args(), []
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for number, name in enumerate(options.books):
                for seed in range(options.seeds):
                    loans, truths = generate(name, options.loans, 100 * number + seed)
                    if options.commands:
                        scores = by_commands(loans, truths, Path(scratch))
                    else:
                        scores = {key: by_ensemble(loans, key, truths[key]) for key in truths}
                    for question, ways in scores.items():
                        for way, pds in ways.items():
                            found.append((name, question, way, *judged(pds, truths[question])))
        finally:
            PrivateServer(Path(scratch)).stop()
    table = pd.DataFrame(found, columns=["book", "model", "way", "auc", "level"])
    means = table.pivot_table(["auc", "level"], ["model", "book"], "way", sort=False)
    if not options.commands:
        auc = means["auc"].sub(means["auc", "matured only"], axis=0)
        gains = auc.groupby("model").mean()
        print("Won back:", (gains["young too"] / gains["hindsight"]).round(2).to_dict())
    print(means.sort_index().round(3).to_string())


if __name__ == "__main__":
    main()
