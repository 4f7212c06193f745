from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from features.books import (
    ENQUIRIES,
    asking,
    book_of,
    configured,
    random_book,
    same,
    table,
    times,
    values_of,
)
from riskgraph.errors import InputError
from riskgraph.features.measure import measure, recorded_later
from riskgraph.moments import END_OF_TIME, known_at
from riskgraph.timeline.defaults import default_spells

nan = np.nan
PARTIES = {"file": "-", "id": "who"}


@pytest.mark.parametrize("seed", range(3))
def test_events_and_earlier_loans_against_brute_force(seed):
    book, settings, rows = random_book(2 * seed)
    spells, events, loans = default_spells(book, settings), book.events["enquiries"], book.loans
    values = measure(book, rows, settings, spells).values
    for n, row in rows.iterrows():
        seen = events[(events["party"] == row.borrower) & (known_at(events["date"]) < row.moment)]
        expected = {"enquiries with type x on record": (seen["kind"] == "x").sum()}
        for period, step in {
            "week": {"days": 7},
            "quarter": {"months": 3},
            "year": {"years": 1},
        }.items():
            start = row.moment - pd.DateOffset(**step)
            expected[f"enquiries in the last {period}"] = (known_at(seen["date"]) >= start).sum()
        expected["enquiries: mean claim"] = seen["col_claim"].mean()
        if seen.empty:
            expected = dict.fromkeys(expected, nan)

        other = loans[(loans["borrower"] == row.borrower) & (loans["id"] != row.id)]
        other = other[known_at(other["opened"]) < row.moment]
        running = known_at(other["closed"]) >= row.moment
        bad = other["id"].isin(spells.loc[known_at(spells["start"]) < row.moment, "loan"])
        expected |= {
            "earlier loans": len(other),
            "earlier loans still open": running.sum(),
            "amount of earlier loans still open": round(other["exposure"][running].sum(), 4),
            "earlier loans that defaulted": bad.sum() if len(other) else nan,
            "earlier loans ended without default": (~running & ~bad).sum() if len(other) else nan,
        }
        same(values.loc[n, list(expected)], list(expected.values()))


def test_the_hour_and_the_day_before_an_application():
    at = times(
        "2022-03-01", "2022-03-02", "2022-03-02T08:59", "2022-03-02T09:00", "2022-03-02T10:00"
    )
    book = book_of(events={"enquiries": table("events", party="A", date=at, kind="card")})
    rows = asking("A", "2022-03-01", "2022-03-02", "2022-03-02T10:00", "2023-06-01")
    values = values_of(book, rows, events=[ENQUIRIES])
    same(values["enquiries in the last hour"], [nan, 0, 1, 0])
    same(values["enquiries in the last day"], [nan, 1, 3, 0])


def test_undated_events_give_totals_by_kind():
    suits = table("events", party=["A", "A", "B"], result=["lost", "won", "lost"], age=[3.0, 9, 1])
    events = {"file": "-", "name": "suits", "party": "who"}
    rows = asking(["A", "B", "C"], END_OF_TIME)
    unasked = values_of(book_of(events={"suits": suits}), rows, events=[events])
    assert list(unasked) == ["suits on record"]
    settings = configured(events=[events | {"features": ["result", "age"]}])
    measured = measure(book_of(events={"suits": suits}), rows, settings, None)
    same(measured.values["suits with result won on record"], [1, 0, nan])
    same(measured.values["suits: lowest age"], [3, 1, nan])
    assert measured.undated == set(measured.values)


def test_a_series_is_its_last_known_value_over_the_median_before():
    days = pd.bdate_range("2022-01-03", "2022-03-31")
    rate = pd.Series(np.random.default_rng(0).lognormal(size=len(days)), days)
    rate["2022-03-15"] = nan
    rows = asking("A", "2022-03-14T09:00", "2022-03-16", "2022-01-04", "2022-05-01")
    for scale in (1, 1000):
        book = book_of(series=table("series", date=days, RUB=scale * rate.to_numpy()))
        values = values_of(book, rows, series={"file": "-", "date": "day"})
        friday = rate["2022-03-11"] / rate["2022-02-04":"2022-03-10"].median()
        monday = rate["2022-03-14"] / rate["2022-02-07":"2022-03-13"].median()
        assert list(values) == ["RUB against its 35-day median"]
        same(values.iloc[:, 0], [friday, monday, nan, nan])


@pytest.mark.parametrize(
    ("thin", "inside"), [({}, [0, 1, 1, 0, 0]), ({"day_window": [22, 8]}, [1, 0, 0, 1, 1])]
)
def test_the_day_window(thin, inside):
    rows = asking("A", *(f"2022-03-{day:02}" for day in (8, 9, 21, 22, 31)))
    same(values_of(book_of(), rows, thin_file=thin).filter(like="opened on day").squeeze(), inside)


def test_attributes_keep_their_names_and_optional_fields_give_only_a_flag():
    rows = asking("A", "2022-01-01", "2022-01-02", income=[1.0, 2], secret=3.0, phone=["555", " "])
    rows = rows.assign(party_income=7.0, party_born=1990.0, party_town="Brno")
    settings = configured(
        {"ignore": ["secret"]},
        parties=PARTIES | {"features": ["income", "born"]},
        thin_file={
            "filled": ["phone"],
            "years": ["born"],
            "day_window": False,
            "earlier_loans": False,
        },
    )
    measured = measure(book_of(), rows, settings, None)
    assert measured.values.to_dict("list") == {
        "income": [1, 2],
        "phone is filled": [1, 0],
        "borrower income": [7, 7],
        "years since born": [32, 32],
    }
    assert measured.layer["borrower income"] == "borrower"
    assert measured.source["phone is filled"] == "phone"


def test_a_misspelt_optional_field_is_refused_lest_its_contents_be_used():
    with pytest.raises(InputError, match="Did you mean 'phone'"):
        values_of(book_of(), asking("A", "2022-01-01", phone="5"), thin_file={"filled": ["fone"]})


def test_dates_become_ages_and_those_written_later_are_named():
    rows = asking(
        "A",
        "2022-01-01",
        "2022-01-01",
        hired=times("2018-01-01", None),
        paid=times("2021-01-01", "2023-01-01"),
    )
    values = values_of(book_of(), rows)
    same(values["years since hired"], [4, nan])
    assert np.isnan(values["years since paid"][1])
    assert list(recorded_later(rows, configured())) == ["years since paid"]


def test_an_outcome_without_a_date_counts_once_the_loan_has_matured():
    loans = table("loans", id=["1"], borrower="A", opened="2022-01-10", term=6, outcome=1)
    book, settings = book_of(loans=loans), configured({"closed": None, "term": "n"}, thin_file={})
    rows = asking("A", "2022-01-10", "2022-07-10", "2022-07-11")
    values = measure(book, rows, settings, default_spells(book, settings)).values
    same(values["earlier loans that defaulted"], [nan, 0, 1])
    assert "earlier loans that defaulted" not in measure(book, rows, settings, None).values


def test_an_amount_changed_by_a_later_load_does_not_reach_back():
    book = book_of(loans=table("loans", id=["1"], borrower="A", opened="2022-01-10", exposure=5))
    old = pd.DataFrame(
        {"id": "1", "column": "exposure", "until": times("2023-01-01"), "value": 100}
    )
    book, rows = replace(book, replaced={"loans": old}), asking("A", "2022-06-01", exposure=200)
    values = values_of(book, rows, loans={"exposure": "amount"}, thin_file={})
    same(values["amount against the previous loan"], [2])
