"""A place for numba's compiled kernels when the install is read-only and the user has no home."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def ensure_numba_cache() -> None:
    """Give numba a folder if it would find none, since every module with a kernel would fail."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~")  # noqa: PTH111
    places = [Path(__file__).with_name("__pycache__"), Path(home)]
    if os.environ.get("NUMBA_CACHE_DIR") or any(map(_is_writable, places)):
        return
    with suppress(OSError):
        os.environ["NUMBA_CACHE_DIR"] = str(_private_folder())
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and folder.is_dir()


def _private_folder() -> Path:
    """A temporary folder that no other user can write to, since numba runs what it finds there."""
    import tempfile

    folder = Path(tempfile.gettempdir(), f"riskgraph-numba-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    status = folder.lstat()
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return folder if is_private else Path(tempfile.mkdtemp(prefix="riskgraph-numba-"))
