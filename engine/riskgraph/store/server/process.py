"""Starting, finding and stopping a project's private server, which outlives each command."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from riskgraph.errors import InputError, ServerError
from riskgraph.files import replacing
from riskgraph.progress import log
from riskgraph.store.locks import STATE, file_lock, state_folder
from riskgraph.store.server import config, disk
from riskgraph.store.server.address import CONSOLE_LOG, Address, own_address
from riskgraph.store.server.config import Ports
from riskgraph.store.server.swap import finish_swap

ENTRY_POINT = "org.neo4j.server.CommunityEntryPoint"
START_SECONDS = 600  # recovery after a crash replays the log, which takes minutes on a large book
STOP_SECONDS = 120
START_ATTEMPTS = 3
IDLE_MINUTES = 30
# Files in the server's home: one that each command touches, and one that `db start` leaves.
LAST_USED, STAYS_UP = "last-used", "stays-up"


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

    def stays_up(self) -> bool:
        """Whether the server, if it is running, is kept up however long it is idle."""
        return (self.home / STAYS_UP).exists()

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

    def start(self, stay_up: bool = True) -> Address:
        """Install and start the server unless it is running, and wait until it is ready.

        It stops when it has been idle for a while, unless any caller has asked it to `stay_up`.
        """
        with self.held():
            running = self.process()
            if not (running and self.password_file.exists() and self._becomes_ready(running)):
                self._start_afresh(0 if stay_up else _idle_seconds())
            self._first_start.unlink(missing_ok=True)
            (self.home / (STAYS_UP if stay_up else LAST_USED)).touch()
            return self.address()

    def wake(self) -> None:
        """Begin to start the server unless it is running, so that other work can go on."""
        with self.held():
            if not self.process():
                self._launch(_idle_seconds())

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

    def _start_afresh(self, idle_seconds: float) -> None:
        for _ in range(START_ATTEMPTS):
            process = self._launch(idle_seconds)
            if self._becomes_ready(process):
                return
            # Another program can take a port between our choosing it and Java's binding it.
            if "Address already in use" not in self._output():
                break
        self.stop()
        if disk.is_nearly_full(self.home):
            raise ServerError(f"Neo4j cannot start on a full disk; make room for {self.home}.")
        cause = config.root_cause(self._output())
        raise ServerError(f"Neo4j did not start ({cause}); see {self._console.parent}.")

    def _prepare(self, installation: Path) -> None:
        data = self.home / "data"
        self._console.parent.mkdir(parents=True, exist_ok=True)
        disk.note_shutdown(self.home, self._output())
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

    def _launch(self, idle_seconds: float) -> psutil.Process:
        from riskgraph.store.server.install import install

        installation = install()
        log.info("Starting Neo4j")
        self.stop()
        self._prepare(installation)
        places = [f"--home-dir={self.home}", f"--config-dir={self.home / 'conf'}"]
        arguments = [*places, "--console-mode", *disk.recovery_options(self.home)]
        command = config.java_command(installation, self._folder_tag(), ENTRY_POINT, *arguments)
        # Running in its home keeps that folder's number from being reused.
        process = _detach(command, self.home, self._console, config.java_environment(self.home))
        self._watch(process, idle_seconds)
        return process

    def _watch(self, process: psutil.Process, idle_seconds: float) -> None:
        """Have the server stopped after so many idle seconds; with 0, never."""
        if not idle_seconds:
            (self.home / STAYS_UP).touch()
            return
        (self.home / STAYS_UP).unlink(missing_ok=True)
        arguments = map(str, (self.folder, process.pid, idle_seconds))
        command = [sys.executable, "-m", "riskgraph.store.server.idle", *arguments]
        _detach(command, self.home, self._console.with_name("idle.log"))

    def _becomes_ready(self, process: psutil.Process) -> bool:
        """Wait until the server's log says it has started; another program may hold its port."""
        deadline = time.monotonic() + START_SECONDS
        while is_alive(process) and time.monotonic() < deadline:
            output = self._output()
            if "shutdown initiated" in output:
                return False
            if re.search(r"INFO +Started\.", output):
                return True
            time.sleep(0.05)
        return False

    def _output(self) -> str:
        return self._console.read_text(errors="replace") if self._console.exists() else ""


def wake_server(folder: Path, new: bool = False) -> bool:
    """Wake the project's private server if it has a store or, with `new`, if it has none yet.

    Says whether that is so. A command calls this before work that needs no server, such as imports.
    """
    server = PrivateServer(folder)
    if server.has_store() == new or own_address(folder):
        return False
    server.wake()
    return True


def _detach(
    command: list[str], folder: Path, output: Path, environment: dict[str, str] | None = None
) -> psutil.Process:
    """Start a process in `folder` that outlives this one."""
    with output.open("wb") as stream:
        return psutil.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )


def _idle_seconds() -> float:
    minutes = os.environ.get("RISKGRAPH_IDLE_MINUTES") or str(IDLE_MINUTES)
    if not re.fullmatch(r"\d+(\.\d+)?", minutes):
        raise InputError(
            f"RISKGRAPH_IDLE_MINUTES is {minutes!r}; it must be a number, or 0 for never."
        )
    return 60 * float(minutes)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _end(process: psutil.Process, gently: bool) -> None:
    for signal in [process.terminate, process.kill] if gently else [process.kill]:
        with suppress(psutil.NoSuchProcess):
            signal()
        deadline = time.monotonic() + STOP_SECONDS
        while is_alive(process) and time.monotonic() < deadline:
            time.sleep(0.05)
