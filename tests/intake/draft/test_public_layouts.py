"""Drafts from generated files that are named and coded as published loan files are."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.draft import draft_settings
from riskgraph.intake.sources import sources

N = 300
RANDOM = np.random.default_rng(0)
BAD = RANDOM.random(N) < 0.2
NOISE = RANDOM.random(N) < 0.3
AMOUNT = RANDOM.integers(10, 900, N) * 100
OPENED = pd.Series(pd.Timestamp("2012-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, N), "D"))


def after(days, where=True):
    return (OPENED + pd.Timedelta(days=days)).where(np.broadcast_to(where, N))


def coded(bad, *others):
    return np.where(BAD, bad, np.resize(others, N))


@pytest.fixture
def draft(tmp_path, settings_of):
    """Write tables, and give their draft's settings and the tables that those read."""

    def draft(header=True, **tables):
        for name, columns in tables.items():
            pd.DataFrame(columns).to_csv(tmp_path / f"{name}.csv", index=False, header=header)
        settings = settings_of(draft_settings(list(tmp_path.iterdir()), tmp_path))
        read = {s.name: s.read(tmp_path, s.files(tmp_path), {})[0] for s in sources(settings)}
        return settings, read

    return draft


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[
            (name, coded(1, 0))
            for name in [
                *("bad_loan", "default payment next month", "SeriousDlqin2yrs", "TARGET", "class"),
                *("not.fully.paid", "Bankrupt?", "loan_status", "Risk_Flag", "loan_default"),
            ]
        ],
        ("repaid", coded("no", "yes")),
        ("class", coded(2, 1)),
        ("MIS_Status", coded("CHGOFF", "P I F")),
        ("loan_status", coded("COLLECTION", "PAIDOFF")),
        ("Account Status", coded("DFLT", "RDMD", "PERF", "ARRE")),
        ("LoanStatus", coded("Chargedoff", "Completed", "Current", "Past Due (1-15 days)")),
        ("loan_status", coded("Does not meet the policy. Status:Charged Off", "Fully Paid")),
        ("state", coded("Non-performing", "Performing")),
        ("verdict", coded("Default", "No Default")),
    ],
)
def test_the_outcome_is_found_among_decoys(draft, name, values):
    decoys = {
        "cb_person_default_on_file": NOISE,
        "pub_rec_bankruptcies": NOISE * 1,
        "chargeoff_within_12_mths": NOISE * 1,
        "marital_status": np.where(NOISE, "single", "married"),
    }
    settings, tables = draft(loans={name: values, "amount": AMOUNT} | decoys)
    assert settings.loans.outcome == name
    assert (tables["loans"]["outcome"] == 1).tolist() == BAD.tolist()
    assert not (tables["loans"]["outcome"][np.isin(values, ["Current", "PERF"])] == 0).any()


@pytest.mark.parametrize(
    "values",
    [coded("B", "A", "C"), coded(0, 1), coded("N", "Y"), coded("Current", "Repaid")],
)
def test_values_that_do_not_tell_are_left_for_load_to_ask(draft, values):
    with pytest.raises(InputError, match="list the values of 'status' that mean a default"):
        draft(loans={"amount": AMOUNT, "status": values})


def test_a_default_date_needs_no_bad_status(draft):
    settings, _ = draft(
        loans={
            "LoanId": [f"x{i}" for i in range(N)],
            "ReportAsOfEOD": "2016-01-31",
            "BiddingStartedOn": after(-3),
            "LoanDate": OPENED,
            "MaturityDate": after(1_800),
            "DefaultDate": after(200, BAD),
            "Status": coded("Late", "Repaid", "Current"),
        }
    )
    loans = settings.loans
    assert (loans.opened, loans.defaulted) == ("LoanDate", "DefaultDate")
    assert (loans.bad, loans.good) == (None, ["Repaid"])
    assert str(settings.model.exported) == "2016-01-31"
    assert "scoring" not in settings.model.model_fields_set


def test_late_defaults_lengthen_the_horizon_and_hindsight_is_ignored(draft):
    years = np.array([*map(str, RANDOM.integers(1970, 2010, N - 1)), "1976A"])
    settings, tables = draft(
        loans={
            "LoanNr_ChkDgt": RANDOM.permutation(N) + 10**9,
            "DisbursementDate": after(40),
            "ApprovalDate": OPENED,
            "FY": years,
            "ChgOffDate": after(900, BAD),
            "MIS_Status": coded("CHGOFF", "P I F"),
            "ChgOffPrinGr": AMOUNT * BAD,
            "condition_cat": coded("x", "y"),
            "plan_start": after(400, NOISE),
            "plan_amount": np.where(NOISE, AMOUNT, np.nan),
        }
    )
    assert (settings.loans.id, settings.loans.opened) == ("LoanNr_ChkDgt", "ApprovalDate")
    assert settings.model.horizon_months == 36
    assert settings.loans.ignore == [
        *("DisbursementDate", "ChgOffPrinGr", "condition_cat", "plan_start", "plan_amount")
    ]
    assert tables["loans"]["col_FY"].count() == N - 1


def monthly():
    """Ten rows for each loan; a bad one falls a month further behind from its fourth."""
    loans = pd.DataFrame({"loan": range(N), "opened": OPENED.dt.to_period("M"), "bad": BAD})
    rows = loans.assign(amount=AMOUNT).merge(pd.DataFrame({"age": range(1, 11)}), how="cross")
    late = (rows["age"] - 3).clip(lower=0) * rows["bad"]
    return rows.assign(month=rows["opened"] + rows["age"], late=late)


def test_files_without_headers_are_told_by_their_values(draft):
    rows, ids = monthly(), [f"F{i:05}" for i in range(N)]
    late = rows["late"].map("{:02}".format).mask(rows["late"] == 7, "RA")
    settings, tables = draft(
        header=False,
        origination={
            "score": RANDOM.integers(500, 800, N),
            "matures": after(9_000).dt.strftime("%Y%m"),
            "first": after(31).dt.strftime("%Y%m"),
            "id": ids,
            "flag": NOISE * 1,
        },
        monthly={
            "id": np.repeat(ids, 10),
            "month": rows["month"].dt.strftime("%Y%m"),
            "age": rows["age"],
            "late": late,
        },
    )
    loans = settings.loans
    assert (loans.id, loans.opened, loans.outcome) == ("column_4", "column_3", None)
    assert settings.default.months_past_due == "column_4"
    assert (len(tables["loans"]), len(tables["monthly"])) == (N, 10 * N)


def test_a_tape_alone_gives_loans_and_their_history(draft):
    rows = monthly()
    settings, tables = draft(
        tape={
            "id": rows["loan"],
            "time": rows["month"].astype(int) - 500,
            "orig_time": rows["opened"].astype(int) - 500,
            "first_time": rows["opened"].astype(int) - 499,
            "mat_time": rows["opened"].astype(int) - 380,
            "balance_time": rows["amount"] - 10 * rows["age"],
            "balance_orig_time": rows["amount"],
            "default_time": (rows["late"] > 2) * 1,
            "bad": rows["bad"],
        }
    )
    assert (settings.loans.opened, settings.default.flag) == ("orig_time", "default_time")
    assert set(settings.loans.ignore) == {"first_time", "balance_time", "default_time", "bad"}
    assert set(tables["loans"]["term"]) == {120}
    assert (len(tables["loans"]), len(tables["tape"])) == (N, 10 * N)


def test_a_tape_that_repeats_the_outcome_gives_loans_alone(draft):
    rows = monthly()
    settings, tables = draft(tape=rows[["loan", "month", "amount", "bad"]])
    assert (settings.loans.period, settings.default) == ("month", None)
    assert (tables["loans"]["outcome"] == 1).tolist() == BAD.tolist()


def test_a_ledger_with_two_sides_and_payments_in_numbered_steps(draft):
    loans = {"borrower": [f"C{i}" for i in range(N)], "opened": OPENED, "default": BAD}
    sides = {"Debit": np.where(NOISE, 5, np.nan), "Credit": np.where(NOISE, np.nan, 7)}
    ledger = {"borrower": loans["borrower"], "Date": after(-9)} | sides
    _, tables = draft(loans=loans, ledger=ledger)
    assert tables["transactions"]["amount"].tolist() == np.where(NOISE, -5, 7).tolist()
    paid = {"step": range(1, N + 1), "amount": 5, "nameOrig": loans["borrower"], "nameDest": "M"}
    with pytest.raises(InputError, match="period_start"):
        draft(paid=paid)


def test_a_tape_alone_without_a_header(draft):
    rows = monthly()
    settings, tables = draft(
        header=False,
        tape={
            "pool": "",
            "id": rows["loan"] * 7 + 10**11,
            "month": rows["month"].dt.strftime("%m%Y"),
            "balance": rows["amount"] - rows["age"] // 4,
            "opened": rows["opened"].dt.strftime("%m%Y"),
            "late": rows["late"].map("{:02}".format),
        },
    )
    assert (settings.loans.id, settings.loans.opened) == ("column_2", "column_5")
    assert (len(tables["loans"]), settings.default.months_past_due) == (N, "column_6")


def test_files_without_headers_are_not_one_table_for_having_as_many_columns(draft):
    rows, ids = monthly(), [f"F{i:05}" for i in range(N)]
    _, tables = draft(
        header=False,
        origination={"score": AMOUNT % 700, "first": OPENED.dt.strftime("%Y%m"), "id": ids},
        tape={"id": np.repeat(ids, 10), "at": rows["month"].astype(str), "late": rows["late"]},
    )
    assert (len(tables["loans"]), len(tables["tape"])) == (N, 10 * N)


@pytest.mark.parametrize(
    ("opened", "layout"),
    [
        (OPENED.dt.to_period("M").dt.start_time, "%d/%m/%Y"),
        (after(0).min() + OPENED.dt.day_of_year * pd.Timedelta("20h"), "%d-%m-%y"),
    ],
)
def test_an_order_of_dates_is_drafted_if_no_other_is_credible(draft, opened, layout):
    settings, tables = draft(loans={"issue_d": opened.dt.strftime(layout), "bad": BAD})
    assert settings.loans.date_order == "dmy"
    assert tables["loans"]["opened"].tolist() == opened.dt.normalize().tolist()


def test_a_term_is_in_days_if_the_due_date_shows_it(draft):
    loans = {"effective_date": OPENED, "terms": 30, "due_date": after(29), "bad": BAD}
    assert draft(loans=loans)[0].loans.term_unit == "days"


def test_an_encoding_is_drafted(tmp_path, settings_of):
    (tmp_path / "loans.csv").write_bytes("town,bad\nOrléans,1\nNice,0\n".encode("cp1252"))
    assert (
        settings_of(draft_settings([tmp_path / "loans.csv"], tmp_path)).loans.encoding == "cp1252"
    )
