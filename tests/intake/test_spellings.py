"""Files that disagree with the book or the settings, or are not yet whole."""

import pandas as pd
import pytest

from riskgraph.errors import BusyError
from riskgraph.intake.parsing.formats import Opener
from riskgraph.intake.sources import read_applications
from riskgraph.intake.spellings import as_in_book
from riskgraph.pipeline.columns import arrays
from riskgraph.pipeline.known_book import spellings_of


def test_applications_take_the_books_spelling_of_categories_and_borrowers(
    settings_of, read, caplog
):
    roles = 'outcome = "bad"\nborrower = "firm"'
    loans = read("loans", "firm,bad,use,zip\n007,1,Home repair,01\nB,0,ab,02\nC,0,AB,02\n", roles)
    parties = read("parties", "id,trade\nB,Retail\n")
    new = pd.DataFrame(
        {
            "firm": ["7", "B", "D"],
            "use": ["HOME  REPAIR", "Ab", None],
            "zip": ["1", "02", "3"],
            "trade": ["retail", "Mining", "Retail"],
            "income": ["5", "-", "6"],
        }
    )
    settings = settings_of(f'[loans]\nfile = "x"\n{roles}')
    cells = arrays(read_applications(new, settings, {"col_zip": "text"}))
    found = pd.DataFrame(as_in_book(cells, spellings_of(loans, parties), "new"))
    assert found["col_use"].dropna().tolist() == ["Home repair", "Ab"]
    assert found["col_trade"].tolist() == ["Retail", "Mining", "Retail"]
    assert found["col_zip"].tolist() == ["1", "02", "3"]
    assert found["borrower"].tolist() == ["007", "B", "D"]
    assert "'7' is taken for the party '007'" in caplog.text
    assert "'-' in income is read as missing" in caplog.text


def test_a_bad_value_that_no_row_has_is_pointed_out(read):
    more = 'outcome = "s"\nbad = ["Default", "ChargedOff"]\ngood = ["Paid"]'
    frame = read("loans", "s\nPaid\nDefault\nCharged Off\n", more)
    assert "no s is 'ChargedOff', which `bad` lists" in frame.attrs["notes"][-1]


def test_a_file_that_grows_while_it_is_read_is_refused(read, monkeypatch):
    opened = Opener.open

    def overtaken(opener, path):
        sheet = opened(opener, path)
        path.write_text("id,x\na,1250\n")
        return sheet

    monkeypatch.setattr(Opener, "open", overtaken)
    with pytest.raises(BusyError, match="still being written"):
        read("parties", "id,x\na,12")
