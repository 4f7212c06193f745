"""The small process that stops a private server once nobody has used it for a while.

It runs in the server's home, so that it follows a folder that is moved, and ends with the server.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from riskgraph.store.server.process import LAST_USED, STAYS_UP, PrivateServer, is_alive

LOOK_SECONDS = 5.0


class Use:
    """Whether a server has been used since the last look."""

    def __init__(self, process: psutil.Process, ports: tuple[int, ...]) -> None:
        self._process, self._ports = process, ports
        self._last_command = 0

    def seen(self) -> bool:
        """Commands, notebooks and Browser hold a connection; a brief command leaves its mark."""
        before = self._last_command
        with suppress(FileNotFoundError):
            self._last_command = Path(LAST_USED).stat().st_mtime_ns
        return self._last_command != before or any(
            link.status == psutil.CONN_ESTABLISHED and link.laddr.port in self._ports
            for link in self._process.net_connections("tcp")
        )


def watch(server: PrivateServer, process: psutil.Process, idle_seconds: float) -> None:
    """Return when the server has ended, has been told to stay up, or has been stopped as idle."""
    use, since = Use(process, server.ports), time.monotonic()
    while is_alive(process) and not Path(STAYS_UP).exists():
        if use.seen():
            since = time.monotonic()
        elif time.monotonic() - since > idle_seconds:
            _stop(server, process, use)
            since = time.monotonic()
        time.sleep(min(LOOK_SECONDS, idle_seconds / 4))


def _stop(server: PrivateServer, process: psutil.Process, use: Use) -> None:
    running = server.process()
    if running is None or running.pid != process.pid:
        process.kill()  # Its folder was moved or deleted, and must not be made again.
        return
    # A command marks its use under this lock, so it is either seen here or starts a new server.
    with server.held():
        if is_alive(process) and not (use.seen() or Path(STAYS_UP).exists()):
            server.stop()


if __name__ == "__main__":
    folder, pid, seconds = sys.argv[1:]
    with suppress(psutil.NoSuchProcess):
        watch(PrivateServer(Path(folder)), psutil.Process(int(pid)), float(seconds))
