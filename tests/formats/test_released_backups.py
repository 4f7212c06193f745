"""A backup that release 0.1.0 made of a book of two loads, with the files of the second."""

import shutil
from pathlib import Path

from riskgraph.store.catalog import FORMAT
from riskgraph.store.connection import connect
from riskgraph.store.server.backup import restore
from riskgraph.store.server.process import PrivateServer
from store.books import Project, assert_same_book, day

STORED = Path(__file__).with_name("backup-1")


def test_a_backup_of_format_1_is_restored_and_migrates_whole(tmp_path, request):
    project = Project(tmp_path, None)
    (tmp_path / "riskgraph.toml").unlink()
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    request.addfinalizer(PrivateServer(tmp_path).stop)
    restore(tmp_path, tmp_path / "backup.zip")
    with connect(tmp_path) as project.db:
        restored = project.book()
        assert restored.date == day("2024-02-25")
        assert restored.history["tape"]["col_arrears"].tolist() == [0, 30]
        assert restored.transactions["amount"].tolist() == [-4]
        assert not project.load().changed
        assert project.ask("MATCH (book:RiskgraphBook) RETURN book.format") == [(FORMAT,)]
        assert_same_book(project.book(), restored)

        project.write("pay_2", "B,A,2024-02-05,20", "A,B,2024-02-25,3", "B,A,2024-03-01,1")
        project.load()
        assert project.paid() == {
            "AB": [("2024-01-15", 10), ("2024-01-15", 10), ("2024-02-25", 3)],
            "AC": [("2024-01-20", 4)],
            "BA": [("2024-02-05", 20), ("2024-03-01", 1)],
        }
        assert project.replaced("loans") == [("L1", "col_size", "2024-02-25", 5)]
        assert [pair for pair, *_ in project.links()] == ["AB"]
