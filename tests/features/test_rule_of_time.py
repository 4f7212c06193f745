from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal

from features.books import random_book
from riskgraph.features.history import delinquency
from riskgraph.features.measure import measure
from riskgraph.moments import end_of, known_at
from riskgraph.timeline.asof import cut
from riskgraph.timeline.book import Book
from riskgraph.timeline.defaults import default_spells

seeds = st.integers(0, 10_000)
quickly = settings(max_examples=5, derandomize=True, deadline=None)


def features(book, config, rows):
    return measure(book, rows, config, default_spells(book, config)).values


def every_table(book, change):
    """The book with `change(table, the column that says when a row was known)` applied."""
    return replace(
        book,
        loans=change(book.loans, "opened"),
        history={name: change(rows, "known") for name, rows in book.history.items()},
        events={name: change(rows, "date") for name, rows in book.events.items()},
        transactions=change(book.transactions, "date"),
        series=change(book.series, "date"),
    )


@quickly
@given(seeds)
def test_a_row_alone_on_a_book_without_its_future_measures_the_same(seed):
    book, config, rows = random_book(seed)
    everything = features(book, config, rows)
    for n in (0, 1):
        moment = rows["moment"][n]

        def forget(table, known, moment=moment):
            table = table[known_at(table[known]) < moment]
            inner = [c for c in ("closed", "defaulted", "col_repaid") if c in table]
            return table.assign(**{c: table[c].where(known_at(table[c]) < moment) for c in inner})

        alone = features(every_table(book, forget), config, rows.loc[[n]])
        assert_frame_equal(alone, everything.loc[[n], alone.columns], check_exact=True)
        # Only the counts of kinds that had not yet appeared may be absent.
        assert not everything.loc[n].drop(alone.columns).fillna(0).any()


@quickly
@given(seeds)
def test_the_order_of_records_and_rows_changes_nothing(seed):
    book, config, rows = random_book(seed)
    shuffled = every_table(book, lambda table, _: table.sample(frac=1, random_state=seed))
    again = features(shuffled, config, rows[::-1])[::-1]
    assert_frame_equal(again, features(book, config, rows), check_exact=True)


@settings(quickly, max_examples=15)
@given(seeds, st.integers(0, 800))
def test_cutting_the_book_keeps_spells_and_delinquency(seed, day):
    book, config, _ = random_book(seed)
    date = pd.Timestamp("2022-01-01") + pd.Timedelta(days=day)
    earlier, moment, parties = cut(book, config, date), end_of(date), pd.Index(list("ABCDEF"))
    spells = default_spells(book, config).query("start < @moment").reset_index(drop=True)
    spells["cured"] = spells["cured"].where(spells["cured"] < moment)
    assert_frame_equal(default_spells(earlier, config), spells)
    assert_series_equal(*(delinquency(b, parties, moment, config) for b in (earlier, book)))


def test_no_rows_and_empty_tables_are_measured():
    book, config, rows = random_book(1)
    assert features(book, config, rows[:0]).empty
    for bare in (every_table(book, lambda table, _: table[:0]), Book(book.date, book.loans[:0])):
        values = features(bare, config, rows)
        assert np.isnan(values["latest balance"]).all()
        assert (values["earlier loans"] == 0).all()
