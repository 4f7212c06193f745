"""Names and arrows for drawings."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from riskgraph.pipeline.drawing import arrows_of, party_names
from riskgraph.timeline.book import Book


def test_a_name_comes_from_the_parties_or_else_from_the_loans():
    parties = {"id": ["A", "B"], "col_CompanyName": ["Acme", None], "col_branch_name": "North"}
    loans = {"borrower": list("ABBC"), "col_borrower_name": ["a", "b", "b", None], "col_name": "x"}
    book = Book(None, pd.DataFrame(loans), pd.DataFrame(parties))
    assert party_names(book).to_dict() == {"A": "Acme", "B": "b"}
    assert party_names(Book(None, book.loans[["borrower"]])).empty


@pytest.mark.parametrize("count", [0, 1, 60])
def test_an_arrow_has_the_chance_that_any_tie_passes_the_failure_on(count):
    random = np.random.default_rng(count)
    ends = np.reshape([random.choice(list("ABCDEFG"), 2, False) for _ in range(count)], (-1, 2))
    ties = pd.DataFrame(ends, columns=["source", "target"], dtype="str").assign(
        payment=random.random(count) < 0.7,
        kind="guarantee",
        probability=random.random(count) ** 6,
        reverse_probability=random.random(count) ** 6,
    )
    spared = defaultdict(lambda: 1.0)
    for tie in ties.itertuples():
        spared[tie.source, tie.target] *= 1 - tie.probability
        spared[tie.target, tie.source] *= 1 - tie.reverse_probability
    blame = ties[["source", "target", "probability"]][:0]
    arrows = arrows_of(ties, blame.set_axis(["counterparty", "party", "share"], axis=1))
    expected = {pair: 1 - chance for pair, chance in spared.items() if chance <= 0.98}
    found = arrows.set_index(["source", "target"])["chance"].to_dict()
    assert found == pytest.approx(expected, abs=0.0005)
