"""Starting, finding and stopping a project's private server, which outlives each command."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from riskgraph.errors import ServerError
from riskgraph.files import replacing
from riskgraph.progress import log
from riskgraph.store.locks import STATE, file_lock, state_folder
from riskgraph.store.server import config
from riskgraph.store.server.address import CONSOLE_LOG, Address
from riskgraph.store.server.config import Ports
from riskgraph.store.server.faults import is_nearly_full
from riskgraph.store.server.swap import finish_swap

ENTRY_POINT = "org.neo4j.server.CommunityEntryPoint"
START_SECONDS = 600  # recovery after a crash replays the log, which takes minutes on a large book
STOP_SECONDS = 120
START_ATTEMPTS = 3


class PrivateServer:
    """The server whose data is in `folder`/.riskgraph/neo4j.

    There is no pid file to go stale or be copied. The server is the process that was started for
    this path, on the very folder that is there now.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.state = self.folder / STATE
        self.home = (self.state / "neo4j").resolve()
        self.password_file = self.home / "password"
        self._console = self.home / CONSOLE_LOG
        self._ports_file = self.home / "ports.json"
        # This file exists until the first start has finished; until then the store is empty.
        self._first_start = self.home / "first-start"

    @property
    def ports(self) -> Ports:
        """The ports of the last start."""
        known = self._ports_file.exists()
        return Ports(**json.loads(self._ports_file.read_text())) if known else Ports()

    def process(self) -> psutil.Process | None:
        """The running server, if there is one."""
        return next((process for process, sound in self.claimants() if sound), None)

    def has_store(self) -> bool:
        """Whether the server has ever been started in full, and so may hold data."""
        return (self.home / "data").exists() and not self._first_start.exists()

    def stopped_cleanly(self) -> bool:
        """Whether the last run closed its store, leaving nothing to recover."""
        output = self._output()
        return bool(re.search(r"INFO +Stopped\.", output)) and " ERROR " not in output

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other commands from starting or stopping the server; they wait their turn."""
        try:
            with file_lock(state_folder(self.folder) / "server.lock"):
                finish_swap(self.state)
                yield
        except OSError as error:
            raise ServerError(
                f"Cannot use {error.filename or self.home}: {error.strerror or error}."
            ) from error

    def start(self) -> Address:
        """Install and start the server unless it is running, and wait until it is ready."""
        with self.held():
            running = self.process()
            if not (running and self.password_file.exists() and self._becomes_ready(running)):
                self._start_afresh()
            self._first_start.unlink(missing_ok=True)
            return self.address()

    def address(self) -> Address:
        """Where the last start listened."""
        uri = f"bolt://{config.LOOPBACK}:{self.ports.bolt}"
        return Address(uri, self.password_file.read_text().strip(), home=self.home)

    def stop(self, gently: bool = True) -> bool:
        """Stop the server, and say whether it was running."""
        with self.held():
            claimants = self.claimants()
            for process, sound in claimants:
                # A server whose folder has gone from under it must not write to the old path on
                # its way out. What it had committed is recovered from the transaction log.
                _end(process, gently=gently and sound)
        return bool(claimants)

    def claimants(self) -> list[tuple[psutil.Process, bool]]:
        """List this folder's server processes, each with whether its folder is still in place."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if ENTRY_POINT in (command := process.cmdline()):
                    by_path = f"--home-dir={self.home}" in command
                    by_folder = self.home.exists() and self._folder_tag() in command
                    if by_path or by_folder:
                        found.append((process, by_path and by_folder))
        return found

    def _folder_tag(self) -> str:
        """A Java option that names the folder itself: it follows a move, and not a copy."""
        status = self.home.stat()
        return f"-Driskgraph.folder={status.st_dev}:{status.st_ino}"

    def _start_afresh(self) -> None:
        from riskgraph.store.server.install import install

        installation = install()
        log.info("Starting Neo4j")
        for _ in range(START_ATTEMPTS):
            self.stop()
            self._prepare(installation)
            if self._becomes_ready(self._launch(installation)):
                return
            # Another program can take a port between our choosing it and Java's binding it.
            if "Address already in use" not in self._output():
                break
        self.stop()
        if is_nearly_full(self.home):
            raise ServerError(f"Neo4j cannot start on a full disk; make room for {self.home}.")
        cause = config.root_cause(self._output())
        raise ServerError(f"Neo4j did not start ({cause}); see {self._console.parent}.")

    def _prepare(self, installation: Path) -> None:
        data = self.home / "data"
        self._console.parent.mkdir(parents=True, exist_ok=True)
        if not data.exists():
            self._first_start.touch()
        if self._first_start.exists():
            self.password_file.unlink(missing_ok=True)
            shutil.rmtree(data, ignore_errors=True)
        if not self.password_file.exists():
            # The system database holds nothing of ours but the old password.
            for part in ("databases/system", "transactions/system"):
                shutil.rmtree(data / part, ignore_errors=True)
            config.write_new_password(self.home)
        ports = config.free_ports(self.ports)
        config.write_settings(self.home, installation, ports)
        with replacing(self._ports_file) as draft:
            draft.write_text(json.dumps(ports._asdict()))

    def _launch(self, installation: Path) -> psutil.Process:
        places = [f"--home-dir={self.home}", f"--config-dir={self.home / 'conf'}"]
        arguments = [self._folder_tag(), ENTRY_POINT, *places, "--console-mode"]
        with self._console.open("wb") as console:
            return psutil.Popen(
                config.java_command(installation, *arguments),
                cwd=self.home,  # which keeps the folder's number from being reused
                env=config.java_environment(self.home),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            )

    def _becomes_ready(self, process: psutil.Process) -> bool:
        """Wait until the server's log says it has started; another program may hold its port."""
        deadline = time.monotonic() + START_SECONDS
        while _is_alive(process) and time.monotonic() < deadline:
            output = self._output()
            if "shutdown initiated" in output:
                return False
            if re.search(r"INFO +Started\.", output):
                return True
            time.sleep(0.05)
        return False

    def _output(self) -> str:
        return self._console.read_text(errors="replace") if self._console.exists() else ""


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _end(process: psutil.Process, gently: bool) -> None:
    for signal in [process.terminate, process.kill] if gently else [process.kill]:
        with suppress(psutil.NoSuchProcess):
            signal()
        deadline = time.monotonic() + STOP_SECONDS
        while _is_alive(process) and time.monotonic() < deadline:
            time.sleep(0.05)
