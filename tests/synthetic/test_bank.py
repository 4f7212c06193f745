import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from riskgraph.features.measure import measure
from riskgraph.intake.project import read_settings
from riskgraph.intake.sources import sources
from riskgraph.synthetic.bank import generate
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.rows import rows_of
from workflows.projects import only

SNAPSHOT = pd.Timestamp("2022-12-31")


def exported(bank, folder, until):
    """The bank's files on a day, read as a user's would be."""
    bank.write(folder, until)
    settings = read_settings(only("monitoring", folder).folder)
    read = {s.name: s.read(folder, s.files(folder), {})[0] for s in sources(settings)}
    history = {table.name: read[table.name] for table in settings.history}
    tables = {
        name: read[name].reset_index(drop=True) for name in ("loans", "parties", "transactions")
    }
    return LoanStatus(Book(until, history=history, **tables), settings)


def snapshot(status):
    rows = rows_of(status, status.book.loans[status.performing(SNAPSHOT)], SNAPSHOT, 1)
    return rows, measure(status.book, rows, status.settings, status.spells).values


@pytest.fixture(scope="module")
def bank():
    return generate(loans=2000, months=40)


@pytest.fixture(scope="module")
def status(bank, tmp_path_factory):
    return exported(bank, tmp_path_factory.mktemp("bank"), bank.date)


def test_loans_cure_default_again_and_take_their_siblings_with_them(bank, status):
    in_arrears = bank.tape.loc[bank.tape["days_past_due"] > 90, "loan"]
    assert set(in_arrears) < set(status.spells["loan"])
    assert status.spells["cured"].notna().any()
    assert status.spells["loan"].duplicated().any()


def test_arrears_foretell_default_and_accounts_filed_afterwards_do_not(bank, status):
    rows, values = snapshot(status)
    bad = status.label(rows)["label"]
    late = values["tape: latest days_past_due"] > 0
    assert bad[late].mean() > 3 * bad[~late].mean()
    unfiled = bank.accounts[bank.accounts["year_end"] == SNAPSHOT].set_index("borrower")
    assert roc_auc_score(bad, unfiled["auditor_doubt"][rows["borrower"]]) > 0.95
    assert roc_auc_score(bad, values["accounts: latest auditor_doubt"]) == pytest.approx(
        0.5, abs=0.05
    )


def test_an_earlier_export_gives_the_same_features(bank, status, tmp_path):
    assert_frame_equal(snapshot(exported(bank, tmp_path, SNAPSHOT))[1], snapshot(status)[1])
