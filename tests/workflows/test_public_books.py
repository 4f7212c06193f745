"""Public data, from a drafted or documented riskgraph.toml to scores."""

import shutil
from pathlib import Path

import pytest

from workflows.projects import answer, read

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def test_a_draft_of_lending_club_trains_without_its_leaks(db, shared_data, tmp_path):
    answer(tmp_path, "init", shared_data / "lending_club/loans_a.csv")
    answer(tmp_path, "load")
    trained = answer(tmp_path, "train", "--no-graph")
    assert not {"total_pymnt", "recoveries"} & set(trained["features"])
    assert 0.5 < trained["auc"] < 0.8
    answer(tmp_path, "score", "--out", "scores.csv")
    assert len(read(tmp_path / "scores.csv")) > 500


@pytest.mark.parametrize(
    ("name", "group"), [("berka", "account behaviour"), ("nigeria_microloans", "history")]
)
def test_a_documented_example_gains_from_its_other_files(db, shared_data, tmp_path, name, group):
    for path in (shared_data / name).iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    shutil.copyfile(EXAMPLES / f"{name}.toml", tmp_path / "riskgraph.toml")
    answer(tmp_path, "load")
    trained = answer(tmp_path, "train", "--no-graph")
    (verdict,) = [found for found in trained["groups"] if found["group"] == group]
    assert verdict["kept"] and verdict["gain"] > 0
    assert trained["auc"] > 0.68
