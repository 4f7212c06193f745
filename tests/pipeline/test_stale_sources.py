"""The book is never scored past the end of a source that it needs."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.intake.project import read_settings
from riskgraph.pipeline.stale_sources import SHORTEST, refuse_stale_sources, stopped_on
from riskgraph.store.reading import stored_tables
from riskgraph.workflows.refresh import refresh
from store.books import LEDGER, TAPE, Project


def test_a_tape_that_stops_while_the_ledger_goes_on_stops_the_refresh(db, tmp_path):
    project = Project(tmp_path, db)
    project.configure(TAPE, LEDGER, '[default]\ndays_past_due = "arrears"')
    project.write("loans", "L1,A,2024-01-10,,5")
    project.write("tape", *(f"L1,{day},{day},0" for day in ("2024-01-31", "2024-02-29")))
    project.write("ledger", "A,,2024-03-31,5", "A,,2024-05-31,-5")
    with pytest.raises(InputError, match=r"tape stops on 2024-02-29 .* to 2024-05-31"):
        refresh(tmp_path, retrain=True)
    refuse_stale_sources(stored_tables(db, tmp_path), read_settings(tmp_path), None, "2024-03-31")


def test_a_source_may_lag_as_far_as_it_did_in_training():
    days = np.arange("2024-01-01", "2024-05-01", dtype="datetime64[D]")
    date = pd.Timestamp("2024-05-31")
    assert stopped_on(days, date, pd.Timestamp("2024-03-31"), SHORTEST) == days[-1]
    assert stopped_on(days, date, pd.Timestamp("2024-05-20"), SHORTEST) is None
