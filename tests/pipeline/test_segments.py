import pandas as pd
import pytest

from features.books import book_of, configured, table
from riskgraph.errors import InputError
from riskgraph.pipeline.segments import Segment

BOOK = book_of(
    loans=table(
        "loans",
        id=list("abcd"),
        borrower=list("AABC"),
        product=["card", "term"] * 2,
        term=[6, 12] * 2,
    ),
    parties=table("parties", id=list("ABCN"), sector=["Retail", "farming", None, "Retail"]),
)


def chosen(where, odds=2):
    settings = configured({"term": "months"}, parties={"file": "-", "id": "who"})
    loans, parties = BOOK.loans.index[1:], pd.Index(list("NAB"))
    found = Segment.of(where, odds).odds_of(BOOK, settings, loans, parties)
    return "".join([*BOOK.loans["id"][loans][found[0] == 2], *parties[found[1] == 2]])


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("sector=retail", "bNA"),
        (["sector=retail", "sector = farming"], "bcNAB"),
        ({"sector": ["retail", "farming"], "product": "card"}, "c"),
        ({"months": 12}, "bd"),
        ((), "bcdNAB"),
    ],
)
def test_values_of_one_column_add_up_and_columns_narrow_down(where, expected):
    assert chosen(where) == expected


@pytest.mark.parametrize(
    ("where", "odds", "message"),
    [
        ("sector", 2, "COLUMN=VALUE"),
        ("sector=retail", None, "needs --odds"),
        ("sector=retail", float("nan"), "above 0"),
        ("sectr=retail", 2, "column 'sectr'.*sector"),
        ("sector=mining", 2, "commonest are Retail, farming"),
        (["sector=farming", "product=term"], 2, "no performing loan"),
    ],
)
def test_what_names_nothing_is_refused(where, odds, message):
    with pytest.raises(InputError, match=message):
        chosen(where, odds)
