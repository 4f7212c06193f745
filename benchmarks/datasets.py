"""The public credit tables in ../shared/data, each as features and a 0/1 default flag.

Columns that give the outcome away are left out, as `riskgraph train` would leave them out, and so
are loans that are still running, unless they are already in debt.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from generated_tables import accounts, cards

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SPECIAL_CODES = {"heloc": [-9, -8, -7]}

Labelled = tuple[pd.DataFrame, np.ndarray]


def _labelled(table: pd.DataFrame, outcome: str, bad: list, drop: tuple[str, ...] = ()) -> Labelled:
    features = table.drop(columns=[outcome, *drop]).reset_index(drop=True)
    return features, table[outcome].isin(bad).to_numpy(dtype=int)


def german_credit() -> Labelled:
    loans = pd.read_csv(DATA / "german_credit/german_credit.csv")
    return _labelled(loans, "creditability", ["bad"])


def heloc() -> Labelled:
    return _labelled(pd.read_csv(DATA / "heloc/heloc.csv"), "RiskPerformance", ["Bad"])


def hmeq() -> Labelled:
    return _labelled(pd.read_csv(DATA / "hmeq/hmeq.csv"), "BAD", [1])


def italian_sme() -> Labelled:
    return _labelled(pd.read_csv(DATA / "italian_sme/smes.csv"), "status", [1], ("id",))


def bondora() -> Labelled:
    return _labelled(pd.read_csv(DATA / "bondora/loans.csv.gz"), "default", [1])


def lending_club() -> Labelled:
    loans = pd.concat(map(pd.read_csv, sorted(DATA.glob("lending_club/loans_*.csv"))))
    loans = loans[loans["loan_status"].str.contains("Fully Paid|Charged Off|Default")]
    bad = [status for status in loans["loan_status"].unique() if "Fully Paid" not in status]
    for column in ("issue_d", "earliest_cr_line"):
        months = pd.to_datetime(loans[column], format="%b-%Y").dt
        loans[column] = months.year + (months.month - 1) / 12
    return _labelled(loans, "loan_status", bad, ("total_pymnt", "recoveries", "last_pymnt_d"))


def nigeria() -> Labelled:
    loans = pd.read_csv(DATA / "nigeria_microloans/trainperf.csv")
    people = pd.read_csv(DATA / "nigeria_microloans/traindemographics.csv")
    loans = loans.merge(people.drop_duplicates("customerid"), on="customerid", how="left")
    loans["referred"] = loans["referredby"].notna().astype(int)
    unused = ("customerid", "systemloanid", "approveddate", "creationdate", "referredby")
    return _labelled(loans, "good_bad_flag", ["Bad"], unused)


def berka() -> Labelled:
    loans, holders, districts = (
        pd.read_csv(DATA / f"berka/{name}.asc", sep=";", na_values="?")
        for name in ("loan", "account", "district")
    )
    loans = loans.merge(holders, on="account_id", suffixes=("", "_account"))
    loans = loans.merge(districts, left_on="district_id", right_on="A1")
    opened, joined = (pd.to_datetime(loans[c], format="%y%m%d") for c in ("date", "date_account"))
    loans["account_days"] = (opened - joined).dt.days
    unused = ("loan_id", "account_id", "district_id", "date", "date_account", "A1", "A2")
    return _labelled(loans, "status", ["B", "D"], unused)


def smesd() -> Labelled:
    firms = pd.read_csv(DATA / "smesd/companies.csv").query("seen_in_earlier_split == 0")
    return _labelled(firms, "bankrupt", [1], ("split", "company_id", "seen_in_earlier_split"))


def tolokers() -> Labelled:
    """Crowd workers and whether they were banned, without their ties."""
    workers = np.load(DATA / "tolokers/tolokers.npz")
    return pd.DataFrame(workers["node_features"]).add_prefix("x"), workers["node_labels"]


DATASETS: dict[str, Callable[[], Labelled]] = {
    read.__name__: read
    for read in (
        berka,
        german_credit,
        lending_club,
        smesd,
        nigeria,
        hmeq,
        heloc,
        italian_sme,
        bondora,
        tolokers,
    )
}
GENERATED: dict[str, Callable[[], Labelled]] = {"accounts": accounts, "cards": cards}


def split(name: str, seed: int) -> list:
    """Training features, test features, training outcomes and test outcomes; 30% are for test."""
    X, y = (DATASETS | GENERATED)[name]()
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)


def generated(rows: int, columns: int, seed: int = 0) -> Labelled:
    """A made-up book for timings: a tenth of the columns are categories, about 8% default."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, columns))
    signal = values[:, : columns // 2] @ np.geomspace(0.6, 0.05, columns // 2)
    signal += 0.5 * values[:, 0] * values[:, 1] + 0.6 * (np.abs(values[:, 2]) > 1)
    defaulted = random.logistic(size=rows) < signal - 3.6
    book = pd.DataFrame(values).add_prefix("x")
    for name in book.columns[3::10]:
        book[name] = pd.cut(book[name], np.linspace(-2, 2, 9), labels=list("hcafbgde")).astype(str)
    for name in book.columns[4::10]:
        book[name] = book[name].mask(random.random(rows) < 0.1)
    return book, defaulted.astype(int)
