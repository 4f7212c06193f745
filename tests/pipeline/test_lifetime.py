"""Lives, terms, stages and scenarios, on books in memory."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.project import parse_settings
from riskgraph.intake.settings import Ecl
from riskgraph.intake.tables import empty_table
from riskgraph.pipeline.lifetime import terms
from riskgraph.pipeline.lifetime.scenarios import read_outlook
from riskgraph.pipeline.lifetime.stages import stage_performing
from riskgraph.synthetic.term_loans import generate
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.lifetimes import lifetimes
from riskgraph.timeline.loan_status import LoanStatus

TODAY = pd.Timestamp("2024-12-31").as_unit("s")
DATED = {role: role for role in ("opened", "closed", "defaulted", "term")}
TAPE = {"history": {"file": "tape", "date": "date", "loan": "loan"}, "default": {"flag": "bad"}}
JOBS = "[scenario.up]\nweight = 1\nunemployment = [9]\n"


def table(sort, **columns):
    blank, rows = empty_table(sort), pd.DataFrame(columns).reset_index(drop=True)
    return rows.reindex(columns=blank.columns.union(rows.columns)).astype(blank.dtypes)


def status(loans, roles=DATED, tables=None, date=TODAY, **parts):
    settings = parse_settings({"loans": {"file": "loans", **roles}, **(tables or {})})
    ids = loans.get("id", [f"L{number}" for number in range(len(loans["opened"]))])
    book = Book(TODAY, table("loans", **loans | {"id": ids, "borrower": ids}), **parts)
    return LoanStatus(cut(book, settings, date), settings)


def test_a_loan_is_watched_from_its_first_listing_until_its_first_exit():
    quarters = pd.date_range("2022-03-31", TODAY, freq="QE")
    loans = {
        "old": ("2020-01-01", 360, quarters, None),
        "bought": ("2020-01-01", 360, quarters[4:], 11),
        "failed before": ("2020-01-01", 360, quarters, 0),
        "never listed": ("2020-01-01", 360, quarters[:0], None),
        "prepaid": ("2022-05-01", 360, quarters[1:4], None),
        "matured": ("2022-04-01", 12, quarters[1:4], None),
    }
    rows = [
        (name, day, float(bad is not None and day >= quarters[bad]))
        for name, (_, _, days, bad) in loans.items()
        for day in days
    ]
    subject, day, bad = zip(*rows, strict=True)
    tape = table("history", subject=subject, date=day, known=day, col_bad=bad)
    opened, term, *_ = zip(*loans.values(), strict=True)
    columns, roles = {"id": list(loans), "opened": opened, "term": term}, ["opened", "term"]
    found = status(columns, {role: role for role in roles}, TAPE, history={"tape": tape})
    lives = lifetimes(found).rename(found.book.loans["id"])
    assert lives[["entry", "duration", "defaulted", "prepaid"]].T.to_dict("list") == {
        "old": [27, 60, False, False],
        "bought": [39, 60, True, False],
        "prepaid": [0, 11, False, True],
        "matured": [0, 12, False, False],
    }


def test_lives_with_a_blank_term_or_past_maturity_are_assumed_and_said():
    loans = {"opened": ["2024-01-01", "2024-07-01", "2023-01-01"], "term": [36, None, 12]}
    found = status(loans)
    plan = terms.schedule(found, found.settings)
    life = terms.life_left(plan, TODAY, found.settings)
    assert life["age_months"].tolist() == [12, 6, 24]
    assert life["months_left"].tolist() == [24, 18, 12]
    assert life["runs_off"].tolist() == [True, True, False]
    blank, overdue = terms.life_notes(found.book.loans, life, plan, found.settings)
    assert "median, 24 months" in blank and "1 loan is past maturity" in overdue


def test_without_terms_every_loan_has_the_life_of_the_settings():
    found = status({"opened": ["2024-01-01"]}, {"opened": "opened", "defaulted": "defaulted"})
    life = terms.life_left(terms.schedule(found, found.settings), TODAY, found.settings)
    assert life[["months_left", "runs_off"]].values.tolist() == [[36, False]]


@pytest.mark.parametrize("column", ["col_Interest", "benchmark"])
@pytest.mark.parametrize("scale", [1, 100])
def test_rates_are_shares_or_per_cent(column, scale):
    loans = {"opened": ["2024-01-01"] * 4, column: np.array([0.005, 0.04, 0.09, np.nan]) * scale}
    named = {"rate": "interest"} | ({"benchmark": "interest"} if column == "benchmark" else {})
    found = status(loans, DATED | named)
    rates, notes = terms.rates(found.book.loans, found.book.loans.index, found.settings)
    assert rates.tolist() == pytest.approx([0.005, 0.04, 0.09, 0.04])
    assert len(notes) == 1 + (scale == 100) and "median, 4.00%" in notes[-1]


@pytest.mark.parametrize(
    ("rate", "message"), [("intrest", "mean 'interest'"), ("interest", "must hold"), (8, "a share")]
)
def test_a_rate_that_is_none_is_refused(rate, message):
    found = status({"opened": ["2024-01-01"], "col_interest": ["high"]}, DATED | {"rate": rate})
    with pytest.raises(InputError, match=message):
        terms.rates(found.book.loans, found.book.loans.index, found.settings)


def test_each_trigger_is_named():
    names = ["days_past_due", "days_overdue", "pd_lifetime", "pd_lifetime_at_opening"]
    rows = [
        [30, None, 0.19, 0.1],
        [None, None, 0.004, 0.001],
        [0, 60, 0.1, 0.1],
        [None, 60, 0.1, 0.1],
        [31, None, 0.2, 0.1],
        [0, None, 0.2, 0.1],
    ]
    loans = pd.DataFrame(rows, columns=names, dtype=float).assign(firm=[1] * 5 + [0.9])
    found = stage_performing(loans, Ecl(), lambda rose: pd.Series("why", rose.index))
    assert found["stage"].tolist() == [1, 1, 1, 2, 2, 1]
    assert found["trigger"].dropna().tolist() == [
        "60 days past maturity",
        "31 days past due; lifetime pd rose to 20.00% from the 10.00% expected at the opening; why",
    ]


@pytest.fixture(scope="module")
def cyclical():
    """The status on a date of a bank where a point of unemployment adds 30% to the odds."""
    bank = generate(12_000, months=120, effect=1.3)
    loans = bank.loans[list(DATED)].to_dict("series")
    series = table("series", **bank.economy.rename(columns={"unemployment": "col_unemployment"}))
    tables = {"series": {"file": "economy", "date": "date"}}
    return lambda date=TODAY: status(loans, tables=tables, date=date, series=series)


def outlook(found, text, folder):
    (folder / "outlook.toml").write_text(text)
    return read_outlook(folder / "outlook.toml", found, found.settings)


def test_an_effect_is_learned_from_the_quarters_known_by_the_date(cyclical, tmp_path):
    stated = JOBS + "[series.unemployment]\ntoday = 8"
    assert outlook(cyclical(), stated, tmp_path).shocks["up"] == pytest.approx([1.3] * 12, abs=0.05)
    with pytest.raises(InputError, match="known in 8 of the quarters"):
        outlook(cyclical(pd.Timestamp("2016-12-31")), JOBS, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenario,weight\nbase,1", "must be TOML"),
        (JOBS.replace("= 1", "= 0.9"), "add up to 0.9"),
        (JOBS.replace("[9]", "9"), "scenario.up.unemployment: input should be a valid list"),
        (JOBS.replace("[9]", "[nan]"), "finite"),
        (JOBS.replace("unemployment", "unemploymnt"), "Did you mean 'unemployment'"),
        (JOBS + "[series.gdp]\ntoday = 1", "no scenario has a path for 'gdp'"),
        (JOBS.replace("9", "900"), "units of the series"),
    ],
)
def test_a_wrong_scenario_file_is_refused(cyclical, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        outlook(cyclical(), text, tmp_path)
