from itertools import count
from pathlib import Path

from riskgraph.store.server.swap import STAGING, contents, finish_swap, swap_in

OLD = {"neo4j": "old graph", "models": "old models", "cache": "old cache"}
NEW = {"neo4j": "new graph", "project.json": "new identity"}


def fill(folder, files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def interrupted_after(renames):
    rename, made = Path.rename, count()

    def interrupting(path, target):
        if next(made) == renames:
            raise KeyboardInterrupt
        return rename(path, target)

    return interrupting


def test_an_exchange_interrupted_at_any_step_ends_all_old_or_all_new(tmp_path, monkeypatch):
    for renames in count():
        state = fill(tmp_path / str(renames), OLD)
        new = fill(state / STAGING / "state", NEW)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", interrupted_after(renames))
            try:
                swap_in(new, state)
                break
            except KeyboardInterrupt:
                pass
        finish_swap(state)
        found = {path.name: path.read_text() for path in contents(state)}
        assert found == (NEW if renames else OLD)
    assert renames > len(OLD) + len(NEW)
    assert {path.name for path in state.iterdir()} == {*NEW, STAGING}
