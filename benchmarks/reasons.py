"""Whether reasons are true, and how many ordinary applications are referred.

python benchmarks/reasons.py [drivers] [bank] [TABLE...]

`drivers` compares reasons with the true causes of a generated economy. A public TABLE is trained
on 70% of its rows under default settings, and the others are scored as applications.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from datasets import SPECIAL_CODES, split
from riskgraph import Portfolio
from riskgraph.pipeline.scorer import open_scorer
from riskgraph.store.server.process import PrivateServer
from riskgraph.synthetic.bank import generate as generate_bank
from riskgraph.synthetic.economy import SECTORS, Economy, generate

TABLES = ["german_credit", "hmeq", "heloc", "lending_club", "nigeria", "bondora"]


def true_drivers(economy: Economy) -> pd.DataFrame:
    """What each column adds to the log of a firm's own hazard, by the generator's formula."""
    firms = economy.parties.set_index("firm")
    drivers = {
        "leverage": 0.66 * logit(firms["leverage"]) / 0.8,
        "margin": -0.5 * firms["margin"] / 0.06,
        "liquidity": -0.36 * np.log(firms["liquidity"]) / 0.4,
        "company_age": -0.25 * np.log(firms["company_age"]) / 0.7,
        "sector": firms["sector"].map(SECTORS),
    }
    return pd.DataFrame(drivers).pipe(lambda table: table - table.mean())


def drivers(folder: Path) -> None:
    economy = generate()
    economy.write(folder)
    settings = folder / "riskgraph.toml"
    settings.write_text(settings.read_text().replace("[model]", '[model]\nscoring = "monitoring"'))
    Portfolio(folder).load(replace=True)
    Portfolio(folder).train()
    with open_scorer(folder, None) as scorer:
        rows = scorer.open_rows()
        voted = scorer.vote(rows)
        scores, split_back = scorer.scores(voted), voted.drivers.contributions
        unsplit = scorer.model.estimator.estimator_.contributions(voted.X)
    true = true_drivers(economy).loc[rows["borrower"]].set_axis(rows.index)
    rejected = scores["decision"] == "reject"
    print(f"{len(rows):,} open loans, {rejected.sum()} rejected")
    for name, table in (("unsplit", unsplit), ("split", split_back)):
        given = table.reindex(columns=true.columns, fill_value=0)
        agree = (given.idxmax(axis=1) == true.idxmax(axis=1))[rejected].mean()
        fit = np.corrcoef(given.to_numpy().ravel(), true.to_numpy().ravel())[0, 1]
        print(f"  {name}: correlation {fit:.2f}; the strongest own driver is right in {agree:.0%}")

    own = pd.Series(-np.expm1(-12 * economy.fates.own_hazard), economy.chains.index)
    own_share = (own / economy.truth(economy.date))[rows["borrower"]].to_numpy()
    named = scores["reason_1"].str.extract(r"\b(F\d+)\b")[0]
    for what, which in (("over 2/3", own_share > 2 / 3), ("under 1/3", own_share < 1 / 3)):
        first = named[rejected & which].notna()
        print(f"  own risk {what}: {first.mean():.0%} of {len(first)} name a counterparty first")
    carriers = economy.fates.income + economy.fates.income.T + economy.fates.guarantees
    ends = [
        economy.chains.index.get_indexer(ids[named.notna()]) for ids in (rows["borrower"], named)
    ]
    print(
        f"  {(carriers[tuple(ends)] > 0).mean():.0%} of the {len(ends[0])} named can truly hurt it"
    )


def referrals(folder: Path, name: str) -> None:
    X, applications, y, _ = split(name, seed=0)
    X.copy().assign(went_bad=y).to_csv(folder / "loans.csv", index=False)
    (folder / "riskgraph.toml").write_text(
        '[loans]\nfile = "loans.csv"\noutcome = "went_bad"\n'
        f"[model]\nspecial_codes = {SPECIAL_CODES.get(name, [])}\n"
    )
    portfolio = Portfolio(folder)
    portfolio.load(replace=True)
    portfolio.train(graph=False)
    causes = portfolio.score(applications)["referral"]
    print(f"{name}: {causes.notna().mean():.2%} of {len(causes):,} referred, {X.shape[1]} columns")


def bank(folder: Path) -> None:
    """A generated bank with a tape and accounts: a model, and the next six months' applications."""
    book = generate_bank()
    book.write(folder)
    monitored = (folder / "riskgraph.toml").read_text()
    settings = monitored.replace("[model]", '[model]\nscoring = "application"')
    (folder / "riskgraph.toml").write_text(settings)
    portfolio, trained = Portfolio(folder), book.date - pd.offsets.MonthEnd(6)
    portfolio.load(replace=True)
    portfolio.train(trained)
    loans = pd.read_csv(folder / "loans.csv", parse_dates=["opened"])
    causes = portfolio.score(loans[loans["opened"] > trained])["referral"]
    in_default = causes.str.contains("in default")
    print(f"bank: {causes.notna().sum()} of {len(causes)} referred, {in_default.sum()} in default")


GENERATED = {"drivers": drivers, "bank": bank}


def main() -> None:
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            for name in sys.argv[1:] or [*GENERATED, *TABLES]:
                GENERATED[name](folder) if name in GENERATED else referrals(folder, name)
        finally:
            PrivateServer(folder).stop()


if __name__ == "__main__":
    main()
