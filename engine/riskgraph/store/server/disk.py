"""A full disk: telling that it is, and mending what it did to the transaction log.

If Neo4j is shut down in the ordinary way after a failed write, it adds part of that write to its
log a second time, and can then no longer read the log. The damage lies after the last commit, so
cutting it off loses nothing. After a crash, unreadable entries might be commits and are never cut.
"""

import re
import shutil
from pathlib import Path

NEARLY_FULL_BYTES = 8 * 2**20
# In a server's home, from an ordinary shutdown until the store has been opened again.
SHUT_DOWN = "shut-down"


def is_nearly_full(folder: Path) -> bool:
    return folder.exists() and shutil.disk_usage(folder).free < NEARLY_FULL_BYTES


def note_shutdown(home: Path, output: str) -> None:
    """Record it if the last run, which printed `output`, ended in an ordinary shutdown."""
    if re.search(r"INFO +Started\..*shutdown initiated", output, re.DOTALL):
        (home / SHUT_DOWN).touch()


def note_opened(home: Path) -> None:
    (home / SHUT_DOWN).unlink(missing_ok=True)


def recovery_options(home: Path) -> list[str]:
    """The server's options that let it cut an unreadable end off its log, where that is safe."""
    cut = ["-c", "internal.dbms.tx_log.fail_on_corrupted_log_files=false"]
    return cut if (home / SHUT_DOWN).exists() else []
