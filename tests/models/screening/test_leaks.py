import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.models.leaks import screen

ROWS = 1500


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def book(random):
    X = pd.DataFrame(
        {
            "score": random.normal(size=ROWS),
            "lent": (random.lognormal(9, 0.7, ROWS) / 100).round() * 100,
            "income": random.lognormal(10, 1, ROWS).round(2),
            "sector": random.choice(list("abcd"), ROWS),
        }
    )
    return X, (random.logistic(size=ROWS) < 0.7 * X["score"].to_numpy() - 1.8).astype(int)


def repaid_share(y, random):
    return np.where(y, random.uniform(0.1, 1.05, len(y)), random.uniform(1.02, 1.3, len(y)))


def test_ids_go_and_distinct_amounts_stay(book, random):
    X, y = book
    ids = {
        "row": random.permutation(ROWS),
        "tens": 1000.0 + 10 * random.permutation(ROWS),
        "issued": 10**8 + random.choice(12 * ROWS, ROWS, replace=False),
        "client_id": random.choice(10**10, ROWS, replace=False),
        "hash": [f"{number:x}" for number in random.choice(10**10, ROWS, replace=False)],
    }
    honest = {
        "turnover": random.lognormal(18, 1, ROWS).round(),
        "loannumber": random.integers(1, 40, ROWS),
        "referrer": pd.Series(ids["hash"]).where(random.random(ROWS) < 0.1),
    }
    assert list(screen(X.assign(**ids, **honest), y)) == list(ids)


def test_an_id_is_found_when_each_loan_stands_in_several_rows(book):
    X, y = book
    rows = np.arange(ROWS).repeat(4)
    assert list(screen(X.iloc[rows].assign(loan=rows), y[rows], groups=rows // 2)) == ["loan"]


def test_empty_and_constant_columns_go_but_a_tick_box_stays(book, random):
    X, y = book
    X = X.assign(empty=None, same="x", ticked=np.where(random.random(ROWS) < 0.3, 1, np.nan))
    assert screen(X, y) == {"empty": "it is empty", "same": "it has the same value in every row"}


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, random: 1 - y,
        lambda y, random: y ^ (random.random(ROWS) < 0.05),
        lambda y, random: y + random.normal(0, 0.2, ROWS),
        lambda y, random: np.where(y, random.choice(["sold", "court"], ROWS), "fine"),
        lambda y, random: np.where(y & (random.random(ROWS) < 0.3), random.random(ROWS), np.nan),
        lambda y, random: y * (random.random(ROWS) < 0.2) * random.random(ROWS),
        lambda y, random: np.where((1 - y) & (random.random(ROWS) < 0.4), "early", None),
        lambda y, random: np.where(y & (random.random(ROWS) < 0.65), np.nan, random.random(ROWS)),
    ],
)
def test_a_column_that_follows_the_outcome_goes(book, random, leak):
    X, y = book
    assert list(screen(X.assign(z=leak(y, random)), y)) == ["z"]


def test_a_later_record_shows_through_the_good_rows_before_the_default(book, random):
    X, y = book
    rows = np.arange(ROWS).repeat(4)
    X = X.assign(z=y * random.random(ROWS).round()).iloc[rows]
    assert list(screen(X, y[rows] * np.tile([0, 0, 0, 1], ROWS), groups=rows)) == ["z"]


def test_a_column_that_running_loans_lack_goes(book, random):
    X, y = book
    X = X.assign(z=random.normal(size=ROWS), old_product=random.integers(0, 2, ROWS))
    running = X[:300].assign(z=None, old_product=0)
    assert list(screen(X, y, unlabelled=running)) == ["z"]


def test_a_telling_date_after_the_opening_goes_but_a_due_date_stays(book, random):
    X, y = book
    X = X.assign(
        last_seen=-random.uniform(30, np.where(y, 600, 1100)).round(),
        due=np.where(random.random(ROWS) < 0.3 + 0.3 * y, -1826, -1096),
        founded=random.uniform(30, np.where(y, 600, 1100)).round(),
    )
    assert list(screen(X, y, dates=["last_seen", "due", "founded"])) == ["last_seen"]


def test_leaks_that_cover_for_each_other_all_go_and_their_partner_stays(book, random):
    X, y = book
    paid = X["lent"] * repaid_share(y, random)
    X = X.assign(a=paid, b=paid * random.uniform(0.95, 1, ROWS), c=np.minimum(paid, X["lent"]))
    left_out = screen(X, y)
    assert list(left_out) == ["a", "b", "c"]
    assert left_out["a"].startswith("with lent it takes the AUC from 0.5")


def test_a_leak_whose_partner_is_a_category_goes(book, random):
    X, y = book
    level = X["sector"].map({"a": 1, "b": 3, "c": 9, "d": 27})
    assert list(screen(X.assign(z=level * repaid_share(y, random)), y)) == ["z"]


def test_kept_and_dated_columns_stay_and_no_other_takes_the_blame(book, random):
    X, y = book
    leaky = X.assign(paid=X["lent"] * repaid_share(y, random), arrears=y * 30, row=range(ROWS))
    assert screen(leaky, y, keep=["paid", "arrears", "row"]) == {}
    assert list(screen(leaky, y, suspects=X.columns)) == ["row"]
    assert list(screen(leaky, y, suspects=["paid"])) == ["paid", "row"]


@pytest.mark.parametrize("rows", [300, ROWS])
@pytest.mark.parametrize("slope", [1.7, 2.5])
def test_one_strong_honest_driver_stays(book, random, rows, slope):
    X = book[0][:rows]
    assert screen(X, random.logistic(size=rows) < slope * X["score"] - 3) == {}


def test_order_of_rows_and_columns_does_not_matter(book, random):
    X, y = book
    X = X.assign(paid=X["lent"] * repaid_share(y, random), z=y + random.normal(0, 0.2, ROWS))
    order = random.permutation(ROWS)
    assert screen(X, y) == screen(X.iloc[order, ::-1], y[order]) != {}


def test_too_few_defaults_convict_nothing(book):
    X, y = book[0], np.arange(ROWS) < 2
    assert screen(X.assign(z=y), y) == {}


def test_unlabelled_rows_in_y_are_refused(book):
    with pytest.raises(InputError, match="unlabelled"):
        screen(book[0], book[1] - 1)


@pytest.mark.parametrize(
    ("file", "outcome", "bad", "expected"),
    [
        ("hmeq/hmeq.csv", "BAD", 1, []),
        ("heloc/heloc.csv", "RiskPerformance", "Bad", []),
        ("german_credit/german_credit.csv", "creditability", "bad", []),
        ("bondora/loans.csv.gz", "default", 1, []),
        ("italian_sme/smes.csv", "status", 1, ["id"]),
        ("smesd/companies.csv", "bankrupt", 1, ["company_id"]),
    ],
)
def test_public_tables(shared_data, file, outcome, bad, expected):
    X = pd.read_csv(shared_data / file)
    assert list(screen(X.drop(columns=outcome), X[outcome] == bad)) == expected


@pytest.mark.parametrize("files", ["a", "b", "ab"])
@pytest.mark.parametrize("matured_only", [False, True])
def test_lending_club(shared_data, files, matured_only):
    X = pd.concat(pd.read_csv(shared_data / f"lending_club/loans_{file}.csv") for file in files)
    status, opened = X.pop("loan_status"), pd.to_datetime(X.pop("issue_d"), format="%b-%Y")
    dates = ["earliest_cr_line", "last_pymnt_d"]
    for name in dates:
        X[name] = (opened - pd.to_datetime(X[name], format="%b-%Y")).dt.days
    known = status.str.contains("Fully Paid|Charged Off|Default")
    if matured_only:
        known &= (pd.Timestamp("2019-03-01") - opened).dt.days > X["term"].str[:3].astype(
            int
        ) * 30.4
    y = ~status[known].str.contains("Fully Paid")
    left_out = screen(X[known], y, dates=dates, unlabelled=X[~known])
    assert list(left_out) == ["total_pymnt", "recoveries", "last_pymnt_d"]


@pytest.mark.parametrize("blur", [0, 0.05])
def test_a_last_payment_goes_whatever_it_is_called(book, random, blur):
    X, y = book
    X = X.assign(instalment=(X["lent"] * random.uniform(0.028, 0.038, ROWS)).round(2))
    usual = random.random(ROWS) < np.where(y, 0.8, 0.12)
    lump = X["lent"] * random.uniform(0.01, 0.9, ROWS)
    z = np.where(usual, X["instalment"] * random.lognormal(0, blur, ROWS), lump)
    left_out = screen(X.assign(z=z.round(2)), y)
    assert list(left_out) == ["z"] and "keeps in step" in left_out["z"]


def test_an_amount_that_running_loans_have_yet_to_accrue_goes(book, random):
    X, y = book
    X = X.assign(
        z=X["lent"] * np.where(y, random.uniform(0, 0.25, ROWS), random.uniform(0.1, 0.3, ROWS))
    )
    running = X[:300].assign(z=X["lent"][:300] * random.uniform(0, 0.15, 300))
    assert screen(X, y, unlabelled=X[:300]) == {}
    assert list(screen(X, y, unlabelled=running)) == ["z"]


@pytest.mark.parametrize(("step", "of_defaults", "of_goods"), [(12, 0.9, 0.15), (500, 0.5, 0.02)])
def test_a_figure_rewritten_off_its_grid_goes(book, random, step, of_defaults, of_goods):
    X, y = book
    agreed = step * random.choice([3, 5, 7, 10, 20], ROWS)
    rewritten = random.random(ROWS) < np.where(y, of_defaults, of_goods)
    z = agreed - rewritten * random.integers(1, step, ROWS)
    left_out = screen(X.assign(z=z), y)
    assert list(left_out) == ["z"] and f"off its grid of {step} " in left_out["z"]


def test_a_strong_honest_ratio_and_a_riskier_product_stay(book, random):
    X = book[0]
    burden, car = random.normal(0, 0.4, ROWS), random.random(ROWS) < 0.3
    y = random.logistic(size=ROWS) < 3.5 * burden + 1.5 * car - 2.5
    X = X.assign(
        debt=X["income"] * np.exp(burden), lent=X["lent"] + car * random.uniform(1, 99, ROWS)
    )
    assert screen(X, y, unlabelled=X[:300]) == {}


def test_a_long_number_with_a_check_digit_is_an_id(book, random):
    X, y = book
    numbers = random.integers(10**9, 10**10, ROWS)
    assert list(screen(X.assign(z=numbers, price=numbers.round(-3)), y)) == ["z"]
