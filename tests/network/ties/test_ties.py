"""The measures of ties, against sums done by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from network.small_books import NOBODY, PAYMENTS, link, monthly, network_of
from riskgraph.network.ties import windows
from riskgraph.network.ties.edge_rule import EdgeRule

END = pd.Timestamp("2023-12-31")
RULE = EdgeRule({"months": 2})


def named(snapshot):
    ids, ties = snapshot.parties.index, snapshot.ties
    return ties.set_index(ids[ties["source"]] + ids[ties["target"]])


def failures(**days):
    return pd.to_datetime(pd.Series(days))


@pytest.mark.parametrize("date", ["2023-12-31", "2023-11-14", "2022-04-30"])
def test_measures_match_brute_force(db, tmp_path, date):
    rng, date = np.random.default_rng(0), pd.Timestamp(date)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta([0, *rng.integers(800, size=599)], "D")
    ends = rng.choice(list("abcdefgh"), (2, 600))
    paid = pd.DataFrame(dict(zip(PAYMENTS, [*ends, days, rng.uniform(1, 99, 600)], strict=True)))
    ties = named(network_of(db, tmp_path, paid).snapshot(date, RULE, NOBODY))

    paid = paid[(paid["payer"] != paid["payee"]) & (paid["date"] <= date)]
    first = paid.groupby(paid["payer"] + paid["payee"])["date"].min()
    span = 4 if date.year == 2022 else 12
    cuts = [date + pd.Timedelta(days=1) - pd.DateOffset(months=n) for n in range(span, -1, -1)]
    paid = paid.assign(month=pd.cut(paid["date"], cuts, right=False, labels=False)).dropna()
    assert set(ties.index) == set(paid["payer"] + paid["payee"])
    for (payer, payee), rows in paid.groupby(["payer", "payee"]):
        amount, halves = (
            rows["amount"].sum(),
            np.bincount(rows["month"] >= span / 2, rows["amount"], 2),
        )
        turnovers = [
            paid["amount"][(paid[PAYMENTS[:2]] == end).any(axis=1)].sum() for end in (payer, payee)
        ]
        expected = {
            "amount": amount,
            "inflow_share": amount / paid["amount"][paid["payee"] == payee].sum(),
            "outflow_share": amount / paid["amount"][paid["payer"] == payer].sum(),
            "size_ratio": amount / min(turnovers),
            "frequency": len(rows) / span,
            "regularity": rows["month"].nunique() / span,
            "age_months": (cuts[-1] - first[payer + payee]).days / 30.4375,
            "stability": halves.min() / halves.max(),
            "kept": rows["month"].nunique() >= 2,
        }
        assert ties.loc[payer + payee, list(expected)].to_dict() == pytest.approx(
            expected, abs=1e-6
        )


def test_links_count_only_while_in_force(db, tmp_path):
    links = [
        link("a", "b"),
        link("a", "c", date="2023-12-31", weight=0.4),
        link("a", "d", date="2024-01-01"),
        link("a", "e", ended="2023-12-31"),
        link("a", "f", date="2022-01-01", ended="2024-01-01"),
    ]
    snapshot = network_of(db, tmp_path, links=links).snapshot(END, RULE, NOBODY)
    ties = named(snapshot)
    assert snapshot.parties.index.tolist() == list("abcf")
    np.testing.assert_allclose(ties["weight"], [np.nan, 0.4, np.nan])
    np.testing.assert_allclose(ties["stability"], [1, 1 / 365.25, 1], atol=1e-6)
    assert ties["kept"].all()
    assert ties["amount"].isna().all()


def test_a_failed_customers_tie_is_read_from_before_it_failed(db, tmp_path):
    payments = [
        *monthly("a", "s", 300, "2021-01", "2023-02"),
        *monthly("b", "s", 100, "2021-01"),
        *monthly("s", "t", 50, "2021-01"),
    ]
    network = network_of(db, tmp_path, payments)
    unaware = network.snapshot(END, RULE, NOBODY)
    aware = network.snapshot(END, RULE, failures(a="2023-02-28", stranger="2019-01-01"))
    assert named(unaware)["inflow_share"].to_dict() == pytest.approx(
        {"as": 1 / 3, "bs": 2 / 3, "st": 1}, abs=1e-6
    )
    assert named(aware)["inflow_share"].to_dict() == {"as": 0.75, "bs": 0.25, "st": 1}
    assert named(aware).loc["as", ["amount", "regularity", "stability"]].tolist() == [3600, 1, 1]
    pd.testing.assert_frame_equal(aware.parties, unaware.parties, check_exact=True)


def test_a_failure_long_past_takes_no_share_from_present_ties(db, tmp_path):
    payments = monthly("a", "s", 100, "2020-01", "2021-06") + monthly("b", "s", 100, "2020-01")
    network = network_of(db, tmp_path, payments)
    aware = network.snapshot(END, RULE, failures(a="2021-06-30"))
    assert named(aware)["inflow_share"].to_dict() == {"as": 0.5, "bs": 1}
    unaware = network.snapshot(END, RULE, NOBODY)
    pd.testing.assert_frame_equal(aware.parties.drop("a"), unaware.parties, check_exact=True)


def test_the_earlier_of_two_failures_ends_the_window(db, tmp_path):
    network = network_of(db, tmp_path, monthly("a", "b", 100, "2021-01", "2023-03"))
    for failed in (
        failures(a="2023-03-31", b="2023-09-30"),
        failures(b="2023-03-31", a="2023-09-30"),
    ):
        assert network.snapshot(END, RULE, failed).ties["amount"].tolist() == [1200]


def test_a_month_too_short_for_the_windows_day_turns_at_its_end(db, tmp_path):
    days = {"b": ["2023-03-31", "2023-04-30"], "c": ["2023-04-30", "2023-05-01"]}
    payments = [("a", payee, day, 1) for payee in days for day in days[payee]]
    _, ties = network_of(db, tmp_path, payments).ties(pd.Timestamp("2023-05-30"))
    assert ties["months"].tolist() == [1, 2]


def test_a_snapshot_without_features_has_the_same_communities_and_ties(db, tmp_path):
    payments = monthly("a", "s", 100, "2020-01", "2021-06") + monthly("b", "s", 100, "2020-01")
    network, failed = network_of(db, tmp_path, payments), failures(a="2021-06-30")
    bare, full = (network.snapshot(END, RULE, failed, featured) for featured in (False, True))
    pd.testing.assert_series_equal(bare.parties["community"], full.parties["community"])
    pd.testing.assert_frame_equal(bare.ties, full.ties)


def test_a_regular_payer_is_silent_once_it_is_late_with_everyone(db, tmp_path):
    payments = [
        *monthly("gone", "s", end="2023-09"),
        *monthly("late", "s", end="2023-11"),
        *monthly("moved", "s", end="2023-06"),
        ("moved", "t", "2023-12-20", 5.0),
        *[("quarterly", "s", f"2023-{month:02}-15", 5.0) for month in (1, 4, 7, 10)],
        ("once", "s", "2023-02-01", 5.0),
    ]
    silent = network_of(db, tmp_path, payments).snapshot(END, RULE, NOBODY, False).parties["silent"]
    assert silent.index[silent].tolist() == ["gone"]


def test_debtors_only_keeps_shares_of_all_trade(db, tmp_path):
    payments = monthly("a", "b", 100) + monthly("x", "b", 300)
    network = network_of(db, tmp_path, payments, borrowers={"a": "2020-01-01", "b": None})
    snapshot = network.snapshot(END, EdgeRule(debtors_only=True), NOBODY)
    assert snapshot.parties.index.tolist() == ["a", "b"]
    assert named(snapshot)["inflow_share"].to_dict() == {"ab": 0.25}


days = st.dates(pd.Timestamp("2019-01-01").date(), END.date()).map(pd.Timestamp)


@settings(derandomize=True, deadline=None)
@given(days, days)
def test_months_on_file_are_the_fewest_that_reach_the_first_day(first, date):
    months = windows.months_on_file(first, date)
    assert windows.months_before(date, months) < first
    assert months == 0 or first <= windows.months_before(date, months - 1)
