"""What parties show their neighbours on a date, and who is taken never to fail."""

import numpy as np
import pandas as pd
import pytest

from riskgraph import Portfolio
from riskgraph.intake.project import read_settings
from riskgraph.network.ties.edge_rule import EdgeRule
from riskgraph.pipeline.cascade_inputs import NOBODY, CascadeInputs
from riskgraph.pipeline.derived import personal
from riskgraph.pipeline.neighbours import choose_neighbours, party_attributes
from riskgraph.pipeline.priors import Priors
from riskgraph.pipeline.protection import find_protected
from riskgraph.pipeline.view import BookView, Visibility

SETTINGS = """
[loans]
file = "loans.csv"
id = "loan"
borrower = "firm"
opened = "opened"
defaulted = "defaulted"

[parties]
file = "parties.csv"
id = "firm"
features = ["staff", "age", "gender"]

[[links]]
name = "pays"
file = "links.csv"
source = "one"
target = "other"

[model]
scoring = "monitoring"

[derived]
adult = "age - 18"
flag = "2 * gender"
heads = "staff + 1"
"""
FIRMS = [f"F{number}" for number in range(40)]
FILES = {
    "loans": "loan,firm,opened,defaulted,debt 1,F0,2023-01-05,,10 2,F0,2023-02-05,,30 "
    "3,F1,2023-01-05,2023-05-10,7 4,F2,2023-08-01,2023-11-20,99",
    "parties": "firm,staff,age,gender F0,5,30,0 F1,6,45,1 F2,7,52,0 F3,8,61,1",
    "links": "one,other " + " ".join(f"{firm},TAX" for firm in FIRMS),
}
JUNE = pd.Timestamp("2023-06-30")


@pytest.fixture(scope="module")
def view(module_db, tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    (folder / "riskgraph.toml").write_text(SETTINGS)
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text("\n".join(text.split()))
    Portfolio(folder).load()
    # A later export lists F4, of which the book knew only a link.
    for name, row in {"parties": "F4,9,40,0", "loans": "5,F4,2023-12-01,,3"}.items():
        (folder / f"{name}.csv").write_text("\n".join([*FILES[name].split(), row]))
    Portfolio(folder).load()
    whole = BookView.open(module_db, folder, read_settings(folder), None)
    return whole.seeing(Visibility(1, outcomes=True))


def test_a_party_shows_its_performing_loans_and_its_row_of_the_parties_file(view):
    found = party_attributes(view, JUNE, pd.Index(FIRMS[:5]), ["debt", "staff"])
    np.testing.assert_array_equal(found["debt"], [20, *[np.nan] * 4])
    np.testing.assert_array_equal(found["staff"], [5, 6, 7, 8, np.nan])


def test_age_and_sex_are_personal_even_where_the_model_may_read_them(view):
    rows, measured = view.open_loans(view.date)
    private = personal(measured, find_protected(view, rows, measured), view.settings)
    assert private == {"age", "gender", "adult", "flag"}
    snapshot = view.network.snapshot(JUNE, EdgeRule(), NOBODY, False)
    label = np.arange(len(rows)) % 2
    shown = choose_neighbours(snapshot, rows, measured.values, label, private).scales
    assert "months on book" in measured.values
    assert set(shown) == {"debt", "staff", "heads"}


def test_later_outcomes_are_unknown_and_only_the_hub_is_safe(view):
    priors = Priors([], None, [None] * 4, [0.1] * 4, 0)
    inputs = CascadeInputs(view, EdgeRule(), priors, [], NOBODY)
    snapshot, state = inputs.at(JUNE)
    parties = snapshot.parties.index
    outcomes = pd.Series(inputs.known_outcomes(parties, state), parties)
    assert outcomes.dropna().to_dict() == {"F0": 0, "F1": 1}
    assert parties[state.safe].tolist() == ["TAX"]
