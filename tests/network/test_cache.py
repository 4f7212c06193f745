"""A cached result is used only for the code and the borrowers that made it."""

from dataclasses import replace

import pandas as pd

from network.small_books import NOBODY, monthly, network_of
from riskgraph.intake import settings
from riskgraph.network import cache
from riskgraph.network.structure import Network
from riskgraph.network.ties.edge_rule import EdgeRule

END = pd.Timestamp("2023-12-31")


def test_a_change_in_any_folder_of_the_package_changes_the_code_version(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "PACKAGE", tmp_path)
    source = tmp_path / "features" / "deep" / "ledger.py"
    source.parent.mkdir(parents=True)
    versions = set()
    for text in ("MONTHS = 3", "MONTHS = 6"):
        source.write_text(text)
        versions.add(cache.code_version.__wrapped__())
    assert len(versions) == 2


def test_other_borrowers_do_not_get_the_snapshot_cached_for_the_first(db, tmp_path):
    borrowers = dict.fromkeys("ABCD", "2023-01-01")
    everyone = network_of(db, tmp_path, monthly("B", "C"), borrowers=borrowers)
    stayed = replace(everyone.book, loans=everyone.book.loans[1:])
    without_a = Network(db, stayed, settings.NetworkSettings(), tmp_path, seed=0)

    for network, parties in ((without_a, "BCD"), (everyone, "ABCD")):
        snapshot = network.snapshot(END, EdgeRule({}), NOBODY)
        ids, tie = snapshot.parties.index, snapshot.ties.iloc[0]
        assert ids.tolist() == list(parties)
        assert (ids[tie["source"]], ids[tie["target"]]) == ("B", "C")
