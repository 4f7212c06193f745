"""What each source gains on the public data sets, with the settings in docs/examples.

python benchmarks/real_books.py DATA [berka nigeria_microloans smesd returns]

DATA is the folder that holds the data sets.
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from riskgraph import Portfolio
from riskgraph.models.metrics import Estimate, auc_draws
from riskgraph.store.server.process import PrivateServer

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
# Each step adds these tables of the example's settings to those before it.
STEPS = {
    "berka": {
        "loans and accounts, raw": ["loans", "parties"],
        "districts and thin-file features": ["regions", "thin_file"],
        "ledger": ["transactions"],
    },
    "nigeria_microloans": {
        "loans and demographics, raw": ["loans", "parties", "model"],
        "thin-file features": ["thin_file"],
        "earlier loans": ["history"],
        "referrals": ["links"],
    },
    "smesd": {"firms": ["loans", "model"], "lawsuits": ["events"], "ties": ["links"]},
}
RETURNS = """
[loans]
file = "loans.csv"
opened = "issue_d"
term = "term"
outcome = "loan_status"
bad = ["Charged Off", "Default"]
good = ["Fully Paid"]
return = "return"
ignore = ["total_pymnt", "recoveries", "last_pymnt_d"]
"""


def only(settings: str, tables: list[str]) -> str:
    """The settings without the tables that are not named."""
    parts = re.split(r"^(?=\[)", settings, flags=re.MULTILINE)
    return "".join(part for part in parts if part.split("]")[0].strip("[") in tables)


def loaded(folder: Path, settings: str) -> Portfolio:
    (folder / "riskgraph.toml").write_text(settings, encoding="utf-8")
    Portfolio(folder).load(replace=True)
    return Portfolio(folder)


def gains(folder: Path, name: str) -> None:
    settings = (EXAMPLES / f"{name}.toml").read_text(encoding="utf-8")
    tables, before = [], None
    for step, added in STEPS[name].items():
        tables += added
        held_out = loaded(folder, only(settings, tables)).train().findings.held_out
        rows = held_out.rows
        draws = auc_draws(rows["label"], rows["pd"], rows["borrower_id"])
        line = f"  {step:<36}AUC {draws[0]:.3f}"
        if before is not None:
            gain = Estimate.of(draws - before)
            line += f"   gain {gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
        print(line, flush=True)
        before = draws
    print(f"  {rows['label'].sum()} bad of {len(rows)} test loans, {held_out.method}")


def smesd_blind(folder: Path) -> None:
    """The published test: outcomes of the test split blanked, and its unseen firms scored."""
    firms = pd.read_csv(folder / "companies.csv")
    test = firms["split"] == "test"
    blanked = firms.assign(bankrupt=firms["bankrupt"].astype("Int64").mask(test))
    blanked.to_csv(folder / "companies.csv", index=False)
    unseen = firms[test & (firms["seen_in_earlier_split"] == 0)]
    settings = (EXAMPLES / "smesd.toml").read_text(encoding="utf-8")
    for tables in (["loans", "links"], ["loans", "links", "events"]):
        portfolio = loaded(folder, only(settings, tables))
        portfolio.train()
        scores = portfolio.score()
        by_firm = scores["pd"].set_axis(scores["loan_id"].str.extract(r"(\d+)$")[0].astype(int))
        auc = roc_auc_score(unseen["bankrupt"], by_firm[unseen["company_id"]])
        print(f"  {', '.join(tables)}; outcomes blanked: AUC {auc:.3f} on {len(unseen)} firms")


def returns(folder: Path) -> None:
    """Lending Club's matured loans, with the total return in per cent of the amount lent."""
    loans = pd.concat(pd.read_csv(path) for path in sorted(folder.glob("loans_*.csv")))
    finished = loans["loan_status"].isin(["Charged Off", "Default", "Fully Paid"])
    loans["return"] = (100 * (loans["total_pymnt"] / loans["loan_amnt"] - 1)).where(finished)
    loans.to_csv(folder / "loans.csv", index=False)
    found = loaded(folder, RETURNS).train().findings
    print(found.returns.round(1).to_string(index=False), *found.notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=[*STEPS, "returns"])
    options = parser.parse_args()
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            for name in options.sets:
                print(name, flush=True)
                for path in (options.data / name.replace("returns", "lending_club")).iterdir():
                    shutil.copyfile(path, folder / path.name)
                returns(folder) if name == "returns" else gains(folder, name)
                if name == "smesd":
                    smesd_blind(folder)
        finally:
            PrivateServer(folder).stop()


if __name__ == "__main__":
    main()
