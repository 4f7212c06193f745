"""Machines that lack something: a writable install, a home folder or OpenMP."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import riskgraph
from riskgraph.errors import RiskgraphError
from riskgraph.models.boosting_library import import_lightgbm
from riskgraph.numba_cache import _private_folder


def test_kernels_have_a_cache_with_a_read_only_install_and_no_home(tmp_path):
    package = tmp_path / "site/riskgraph"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(riskgraph.__file__).parent, package, ignore=ignored)
    (package / "kernel.py").write_text("import numba\n@numba.njit(cache=True)\ndef one(): return 1")
    (package / "__pycache__").touch()  # which even root cannot write into
    env = {"HOME": os.devnull, "TMPDIR": str(tmp_path), "PYTHONPATH": str(package.parent)}
    script = "import numba; from riskgraph.kernel import one; one()"
    subprocess.run([sys.executable, "-c", script], env=env, cwd=tmp_path, check=True)
    assert list(tmp_path.glob("riskgraph-numba-*/*/kernel.one*.nbc"))


def test_a_cache_that_others_could_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = _private_folder()
    assert _private_folder() == usual
    usual.chmod(0o777)
    assert _private_folder() != usual


@pytest.mark.parametrize("library", ["libgomp.so.absent", "libomp.dylib"])
def test_missing_openmp_is_one_sentence(tmp_path, monkeypatch, library):
    (tmp_path / "lightgbm.py").write_text(f"import ctypes; ctypes.CDLL('/absent/{library}')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(RiskgraphError, match="apt install libgomp1"):
        import_lightgbm()
