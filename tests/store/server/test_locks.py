import subprocess
import sys

import pytest

from riskgraph.errors import BusyError
from riskgraph.store import locks
from riskgraph.store.locks import locked, state_folder

HOLD = """
import pathlib, sys
from riskgraph.store.locks import locked
with locked(pathlib.Path(sys.argv[1])):
    with locked(pathlib.Path(sys.argv[1], ".")):
        pass
    print("held", flush=True)
    input()
"""


def test_the_lock_is_reentrant_excludes_others_and_dies_with_its_process(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.1)
    command = [sys.executable, "-c", HOLD, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        with pytest.raises(BusyError, match="Another riskgraph command"), locked(tmp_path):
            pass
        holder.kill()
    with locked(tmp_path):
        pass


def test_a_state_folder_made_by_someone_else_is_closed_and_ignored(tmp_path):
    (tmp_path / ".riskgraph").mkdir(mode=0o755)
    state = state_folder(tmp_path)
    assert state.stat().st_mode & 0o777 == 0o700
    assert (state / ".gitignore").read_text() == "*\n"
