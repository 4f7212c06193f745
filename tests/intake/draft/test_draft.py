import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.draft import draft_settings
from riskgraph.intake.sources import sources


@pytest.fixture
def drafted(settings_of):
    """The settings drafted from all of a folder's files, and the tables that they read."""

    def drafted(folder):
        text = draft_settings(list(folder.iterdir()), folder)
        if folder.name == "berka":  # its statuses are letters, which only the bank can explain
            text = text.replace("bad = []", 'bad = ["B", "D"]').replace("good = []", 'good = ["A"]')
        settings = settings_of(text)
        tables = {s.name: pd.concat(s.read(folder, s.files(folder), {})) for s in sources(settings)}
        return settings, tables

    return drafted


def write(folder, name, header, rows):
    (folder / name).write_text("\n".join([header, *rows]) + "\n")


def test_a_bank_with_every_sort_of_table(tmp_path, drafted):
    n = range(30)
    write(
        tmp_path,
        "book.csv",
        "Contract No,Client,Start Date,Principal",
        (f"L{i},C{i // 2},2022-01-{i + 1:02},{i}00" for i in n),
    )
    write(tmp_path, "clients.csv", "client,region,staff", (f"C{i},R{i % 3},{i % 4}" for i in n))
    write(tmp_path, "areas.csv", "code,wage", (f"R{i},{i}" for i in range(3)))
    write(
        tmp_path,
        "tape.csv",
        "contract_no,month,balance,dpd",
        (f"L{i},2022-0{m},9,0" for i in n for m in (2, 3, 4)),
    )
    write(
        tmp_path,
        "accounts.csv",
        "client,year,margin",
        (f"C{i},{y},0.5" for i in n for y in (2020, 2021)),
    )
    write(tmp_path, "paid.csv", "from,to,amount,date", (f"C{i},C{i + 1},5,2022-02-02" for i in n))
    write(
        tmp_path,
        "ties.csv",
        "guarantor,client,since,released",
        (f"G{i},C{i},2021-01-01," for i in n),
    )
    write(tmp_path, "asks.csv", "client,time", (f"C{i % 5},2021-12-{i + 1:02} 10:00" for i in n))
    write(tmp_path, "fx.csv", "date,USD", (f"2022-01-{i + 1:02},1.1" for i in n))
    write(tmp_path, "empty.csv", "", [])
    settings, tables = drafted(tmp_path)
    assert {name: len(table) for name, table in tables.items()} == {
        **dict.fromkeys(["loans", "parties", "payments", "ties", "asks", "series"], 30),
        "regions": 3,
        "tape": 90,
        "accounts": 60,
    }
    assert (settings.loans.id, settings.loans.borrower) == ("Contract No", "Client")
    assert settings.default.days_past_due == "dpd"
    assert {history.name: history.lag_days for history in settings.history} == {
        "accounts": 180,
        "tape": 0,
    }


def test_what_cannot_be_told_is_marked(tmp_path):
    write(tmp_path, "loans.csv", "opened,x", ["01/02/2024,1", "03/04/2024,2"])
    text = draft_settings([tmp_path / "loans.csv"], tmp_path)
    assert "CHECK: nothing was found that tells a default" in text
    assert 'set date_order = "dmy" or "mdy"' in text
    with pytest.raises(InputError, match="no file"):
        draft_settings([tmp_path / "absent.csv"], tmp_path)


def test_odd_names_stay_text_and_giveaways_are_ignored(tmp_path, drafted):
    rows = (f"{i % 4 == 0:d},{(i % 4 == 0) * 9 + i % 3},{i % 7}" for i in range(120))
    write(tmp_path, 'my "loans".csv', 'default,"a""\n[b] \\ #",age', rows)
    settings, _ = drafted(tmp_path)
    assert settings.loans.ignore == ['a" [b] \\ #']


@pytest.mark.parametrize(
    ("name", "loans", "defaults", "others", "ignored"),
    [
        ("berka", 682, 76, {"parties", "transactions", "regions"}, []),
        ("bondora", 32469, None, set(), []),
        ("german_credit", 1000, 300, set(), []),
        ("heloc", 10459, 5459, set(), []),
        ("hmeq", 5960, 1189, set(), []),
        ("italian_sme", 15045, 1632, set(), []),
        ("lending_club", 4065, 503, set(), ["total_pymnt", "recoveries", "last_pymnt_d"]),
        (
            "nigeria_microloans",
            4368,
            952,
            {"parties", "referral", "trainprevloans"},
            ["referredby"],
        ),
        ("smesd", 4028, 2293, {"edges", "groups_events", "lawsuits"}, []),
    ],
)
def test_public_data_reads_under_its_draft(
    shared_data, drafted, name, loans, defaults, others, ignored
):
    settings, tables = drafted(shared_data / name)
    assert set(tables) == {"loans", *others}
    assert len(tables["loans"]) == loans
    assert set(tables["loans"]["outcome"].dropna()) == {0, 1}
    assert defaults in (None, tables["loans"]["outcome"].sum())
    assert settings.loans.ignore == ignored
