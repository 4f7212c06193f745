"""The copy of the payments in order of pairs."""

import pytest

from riskgraph.store import ties
from riskgraph.store.reading import read_book
from store.books import LINKS, PAYMENTS


@pytest.fixture
def paid(project):
    project.configure(PAYMENTS, LINKS)
    project.write("pay", "C,Ž,2024-03-02,7", "B,C,2024-03-02,5", "B,C,2024-03-01,6")
    project.write("links", "B,C,owner,1")
    project.load()
    return project


def pairs(project):
    records = read_book(project.db, project.folder).ties()
    ends = records.parties[records.payer] + records.parties[records.payee]
    return ends.repeat(records.starts[1:] - records.starts[:-1]).tolist(), records.amounts.tolist()


def test_only_a_load_sorts_the_payments(paid, monkeypatch):
    paid.write("links", "B,C,owner,1", "A,C,owner,1")  # which moves every party's position
    paid.load()
    monkeypatch.delattr(ties, "tie_records")
    assert pairs(paid) == (["BC", "BC", "CŽ"], [6, 5, 7])
    assert len(list((paid.folder / ".riskgraph/cache/book").glob("*.npz"))) == 1


def test_no_damage_to_the_copy_goes_unseen(paid):
    (path,) = (paid.folder / ".riskgraph/cache/book").glob("*.npz")
    content, expected = path.read_bytes(), pairs(paid)
    for place in range(0, len(content), 67):
        path.write_bytes(content[:place] + b"\xff" * 9 + content[place + 9 :])
        assert pairs(paid) == expected
