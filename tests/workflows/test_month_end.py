"""The watchlist, the page and the back-test of a generated bank, against its own tape."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from chromium import layout_faults
from riskgraph.errors import InputError
from riskgraph.synthetic.bank import generate
from workflows.projects import answer, only, query, read, refusal

TRAINED, JANUARY, JUNE, LAST = "2023-12-31", "2024-01-31", "2024-06-30", "2024-12-31"
BANK = generate(loans=2000, seed=4, ledger_share=0)
DAYS = BANK.tape.pivot(index="loan", columns="month", values="days_past_due")
BORROWER = BANK.loans.set_index("loan")["borrower"]


@pytest.fixture(scope="module")
def book(module_db, tmp_path_factory):
    folder = tmp_path_factory.mktemp("month-end")
    BANK.write(folder)
    settings = folder / "riskgraph.toml"
    settings.write_text(settings.read_text().replace("max_age_months = 36\n", ""))
    book = only("monitoring", folder)
    book.load()
    book.train(TRAINED, graph=False)
    book.score(as_of=TRAINED)
    return book


@pytest.fixture(scope="module")
def january(book):
    return book.refresh(JANUARY)


@pytest.fixture(scope="module")
def june(book, january):
    return book.refresh(JUNE)


def defaulted(after, until):
    """The loans whose borrower went from performing to over 90 days late, month by month."""
    found, since_bad = set(), {}
    for month in DAYS.columns[DAYS.columns <= until]:
        on_tape = BORROWER[DAYS[month].dropna().index]
        before = {loan for loan in on_tape.index if since_bad.get(loan, 9) < 3}
        bad = on_tape.index[on_tape.isin(BORROWER[DAYS.index[DAYS[month] > 90]])]
        since_bad = {loan: months + 1 for loan, months in since_bad.items()} | dict.fromkeys(bad, 0)
        found |= set(bad) - before if month > pd.Timestamp(after) else set()
    return found


def scores_of(book, date):
    history = book.history()
    return history[history["as_of"] == date].set_index("loan_id")


def test_the_watchlist_is_the_loans_that_fell_behind(january):
    listed = january.watchlist.set_index("loan_id")
    rose = DAYS.index[DAYS[JANUARY] > DAYS[TRAINED].fillna(0)]
    behind = rose.intersection(january.scores["loan_id"])
    assert set(listed.index[listed["trigger"] == "arrears"]) == set(behind)
    assert len(listed) <= 1.5 * len(behind)
    balance = BANK.tape[BANK.tape["month"] == JANUARY].set_index("loan")["balance"][listed.index]
    rise = (listed["pd"] - listed["pd_before"].fillna(0)) * balance * listed["lgd"]
    assert listed["expected_loss_rise"].tolist() == pytest.approx(sorted(rise, reverse=True))
    assert "Days past due went from 0 to 30" in set(listed["because"])
    named = listed["other_loans"].dropna().str.split("; ").explode()
    assert len(named) and BORROWER[named].tolist() == BORROWER[named.index].tolist()
    assert (
        max(map(len, january.summary().replace(str(january.files["page"].parent), "").splitlines()))
        <= 100
    )


def test_the_model_has_no_feature_that_counts_the_calendar(january):
    features = january.drift.set_index("feature")["psi"]
    assert not features.index.str.contains("records|latest record|accounts: .* months").any()
    assert features["accounts: latest margin"] < 0.1


def test_a_refresh_counts_every_default_across_a_gap(book, june):
    truth = defaulted(JANUARY, JUNE)
    scored = set(scores_of(book, JANUARY).index)
    assert set(june.changes.defaulted) & scored == truth & scored
    assert truth - scored and set(june.changes.defaulted) >= truth
    assert june.moves["defaulted"] == len(june.changes.defaulted)


def test_a_rerun_keeps_the_months_page(book, june):
    page = june.files["page"].read_text()
    running = BANK.loans["loan"][~(BANK.loans["closed"] <= JUNE)]
    owed = BANK.tape["balance"][(BANK.tape["month"] == JUNE) & BANK.tape["loan"].isin(running)]
    assert f"{owed.sum():,.0f}" in page
    assert june.watchlist["loan_id"][0] in page
    assert "<script" not in page and "http" not in page.replace("http-equiv", "")
    assert book.refresh(JUNE).watchlist.empty
    assert june.files["page"].read_text() == page


def test_the_page_fits_a_phone_and_a4(chromium, june):
    assert layout_faults(chromium, june.files["page"]) == []


def test_the_credit_file_has_the_stored_scores_up_to_its_date(book, june):
    runs = book.history().set_index(["loan_id", "as_of"])["pd"].unstack().dropna().iloc[0]
    for date, count in ((JUNE, 3), (JANUARY, 2)):
        answer(book.folder, "explain", runs.name, "--as-of", date, "--out", "credit.html")
        page = (book.folder / "credit.html").read_text(encoding="utf-8")
        shown = re.findall(r">(\d{4}-\d\d-\d\d)</th><td>(.*?)</td>", page)
        assert (
            shown[::-1] == [(f"{day:%F}", f"{chance:.2%}") for day, chance in runs.items()][:count]
        )


def test_the_back_test_against_a_plain_count(book, june):
    result = answer(book.folder, "backtest", "--out", "test.csv")
    scores = scores_of(book, TRAINED)
    scores["bad"] = scores.index.isin(defaulted(TRAINED, LAST))
    plain = scores.groupby("grade").agg(n=("pd", "size"), bad=("bad", "sum"), pd=("pd", "sum"))
    grades = read(book.folder / "test.csv").set_index("grade").query("scores > 0")
    found = grades[["scores", "defaults", "forecast_defaults"]]
    np.testing.assert_allclose(found, plain.loc[grades.index])
    assert (result["horizon"], result["scores"]) == ("passed", len(scores))
    assert [period["horizon"] for period in result["periods"]] == ["passed", "running", "running"]
    assert result["periods"][0]["auc"] == pytest.approx(roc_auc_score(scores["bad"], scores["pd"]))
    # Allowing for a borrower's several loans can only weaken the evidence.
    alone = stats.beta.cdf(
        plain["pd"] / plain["n"], plain["bad"] + 0.5, plain["n"] - plain["bad"] + 0.5
    )
    evident = (alone < 0.3) & (plain["bad"] > 0)  # with no default, a p-value is the prior's alone
    assert (grades["p_value"][plain.index][evident] >= alone[evident] - 1e-9).all()

    closed = BANK.loans.set_index("loan")["closed"][scores.index].notna()
    end = scores_of(book, JUNE)["grade"].reindex(scores.index).fillna(scores["grade"])
    end = end.mask(closed, "closed").mask(scores["bad"], "default")
    moved = (
        read(book.folder / "test_migration.csv").set_index("grade").drop(columns="loans").stack()
    )
    assert (
        moved[moved > 0].to_dict() == scores.groupby(["grade", end.rename("end")]).size().to_dict()
    )


def test_an_early_back_test_sees_no_later_default_and_knows_that_defaults_take_time(book, june):
    result = book.backtest(as_of="2024-02-29")
    scores = scores_of(book, TRAINED)
    first = result.periods.iloc[0]
    assert (result.total["horizon"], len(result.periods)) == ("running", 2)
    assert first["defaults"] == scores.index.isin(defaulted(TRAINED, "2024-02-29")).sum()
    # No loan that is up to date can be over 90 days late two months on.
    best = result.grades[result.grades["scores"] > 0].iloc[0]
    assert best["defaults"] == 0 and best["pd"] < best["pd_from"] / 24 + 1e-4
    assert "too low" not in set(result.grades["verdict"])
    assert first["low"] < first["pd"] < first["high"]


def test_a_back_test_needs_scores_that_something_followed(book, june):
    assert book.backtest(JANUARY).periods["as_of"].tolist() == [JANUARY, JUNE]
    assert "nothing to test" in refusal(book.folder, "backtest", "--from", "2024-07-01")
    with pytest.raises(InputError, match="no outcome yet"):
        book.backtest(as_of="2024-01-15")


def test_a_run_that_kept_no_arrears_gives_the_same_watchlist(module_db, book, january, june):
    query(module_db, "MATCH (run:RiskgraphRun) REMOVE run.days_past_due")
    query(module_db, "MATCH (run:RiskgraphRun {as_of: date($day)}) DELETE run", day=JANUARY)
    columns = ["loan_id", "trigger", "days_past_due_before"]
    again = book.refresh(JANUARY).watchlist
    pd.testing.assert_frame_equal(again[columns], january.watchlist[columns])
