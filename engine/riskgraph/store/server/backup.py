"""One file that holds a project's graph, models and identity, and bringing it back."""

import json
import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from riskgraph.errors import InputError, ServerError
from riskgraph.files import replacing
from riskgraph.intake.passwords import without_passwords
from riskgraph.progress import log
from riskgraph.store.connection import kill_if_disabled, open_database
from riskgraph.store.locks import STATE, locked
from riskgraph.store.server import config
from riskgraph.store.server.address import own_address
from riskgraph.store.server.install import install
from riskgraph.store.server.process import PrivateServer
from riskgraph.store.server.swap import STAGING, contents, swap_in

FORMAT = 1
MANIFEST, DUMP, SETTINGS = "riskgraph-backup.json", "neo4j.dump", "riskgraph.toml"
NOT_SAVED = {"neo4j", "cache"}


def backup(folder: Path, path: Path) -> int:
    """Write the project's backup to `path`, and return its size in bytes."""
    server = _private_server(folder)
    _check_target(path, server)
    if not server.has_store():
        raise InputError(f"There is no book in {server.folder} to back up; run `riskgraph load`.")
    # Community has no online backup, and a store that was not closed must first be recovered.
    with locked(folder), server.held(), _staging(server) as staging, _paused(server):
        if not server.stopped_cleanly():
            server.start()
            server.stop()
        log.info("Dumping the graph")
        _admin(server.home, "dump", f"--to-path={staging.folder}")
        _pack(path, staging.folder / DUMP, server)
    return path.stat().st_size


def restore(folder: Path, path: Path, force: bool = False) -> None:
    """Replace the project's graph and models by a backup's, once Neo4j has opened that graph."""
    server = _private_server(folder)
    _check_backup(path)
    with locked(folder), server.held(), _staging(server) as staging:
        if not force and _holds_a_book(server):
            raise InputError(
                f"{server.folder} already holds a book; give --force to replace it and its models."
            )
        log.info("Checking the backup")
        _unpack(path, staging)
        _admin(staging.home, "load", f"--from-path={staging.folder}")
        with open_database(staging.start(stay_up=False)) as database:
            database.read("server/any_node")
        staging.stop()
        with _paused(server):
            if (staging.folder / SETTINGS).exists() and not (server.folder / SETTINGS).exists():
                shutil.move(staging.folder / SETTINGS, server.folder)
            swap_in(staging.state, server.state)


def discard_staging(server: PrivateServer) -> None:
    """Clear away the scratch folder of a backup or restore, and the server that checked it."""
    staging = server.state / STAGING
    if staging.exists():
        PrivateServer(staging).stop()
        shutil.rmtree(staging)


def _private_server(folder: Path) -> PrivateServer:
    if address := own_address(folder):
        raise InputError(
            f"NEO4J_URI names your own server at {address.place}, which riskgraph does not back up "
            f"or restore; use neo4j-admin there, and keep a copy of {STATE} with it."
        )
    if sys.platform == "win32":
        raise InputError(
            "Windows cannot stop Neo4j in the orderly way that a backup or a restore needs; "
            "run riskgraph under WSL."
        )
    return PrivateServer(folder)


@contextmanager
def _staging(server: PrivateServer) -> Iterator[PrivateServer]:
    """A scratch project inside the state folder: as private as it, and on the same disk."""
    discard_staging(server)
    staging = PrivateServer(server.state / STAGING)
    staging.home.mkdir(parents=True)
    try:
        yield staging
    finally:
        discard_staging(server)


@contextmanager
def _paused(server: PrivateServer) -> Iterator[None]:
    stayed_up = server.stays_up()
    was_running = kill_if_disabled(server) or server.stop()
    yield
    if was_running:
        server.start(stayed_up)


def _saved(state: Path) -> list[Path]:
    return [path for path in contents(state) if path.name not in NOT_SAVED]


def _holds_a_book(server: PrivateServer) -> bool:
    if _saved(server.state):
        return True
    if not server.has_store():
        return False
    with open_database(server.start(stay_up=False)) as database:
        return bool(database.read("server/any_node"))


def _admin(home: Path, action: str, place: str) -> None:
    """Run `neo4j-admin database dump` or `load`."""
    arguments = ["org.neo4j.cli.AdminTool", "database", action, "neo4j", place]
    done = subprocess.run(
        config.java_command(install(), *arguments),
        env=config.java_environment(home),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        said = config.root_cause(done.stdout + done.stderr)
        raise ServerError(f"Neo4j could not {action} the graph ({said}); nothing was changed.")


def _check_target(path: Path, server: PrivateServer) -> None:
    if path.resolve().is_relative_to(server.state):
        raise InputError(f"A backup must be kept outside {STATE}, which a restore replaces.")
    if path.exists() and _format_of(path) is None:
        raise InputError(f"{path} exists and is not a riskgraph backup; name a new file.")


def _pack(path: Path, dump: Path, server: PrivateServer) -> None:
    files = [file for top in _saved(server.state) for file in (top, *sorted(top.rglob("*")))]
    try:
        with replacing(path) as draft, draft.open("wb") as stream:
            draft.chmod(0o600)
            with ZipFile(stream, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, json.dumps({"format": FORMAT}))
                archive.write(dump, DUMP, ZIP_STORED)  # already compressed
                for file in files:
                    archive.write(file, file.relative_to(server.folder))
                for file in server.folder.glob(SETTINGS):
                    # Latin-1 gives every other byte back as it was.
                    text = without_passwords(file.read_bytes().decode("latin-1"))
                    archive.writestr(SETTINGS, text.encode("latin-1"))
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _format_of(path: Path) -> int | None:
    """The format version of a backup; None for any other file."""
    try:
        with ZipFile(path) as archive:
            archive.getinfo(DUMP)
            return int(json.loads(archive.read(MANIFEST))["format"])
    except (OSError, KeyError, TypeError, ValueError, BadZipFile, zlib.error):
        return None


def _check_backup(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file {path} to restore.")
    found = _format_of(path)
    if found is None:
        raise InputError(f"{path} is not a whole backup; give a file from `riskgraph db backup`.")
    if found > FORMAT:
        raise InputError(
            f"{path} is a backup of format {found}, and this release reads up to {FORMAT}; "
            "upgrade riskgraph."
        )


def _unpack(path: Path, staging: PrivateServer) -> None:
    """Extract a backup, checking each file's CRC. Server settings are never taken from it."""
    try:
        with ZipFile(path) as archive:
            archive.extractall(staging.folder)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}); nothing was changed.") from error
    shutil.rmtree(staging.home)
    staging.home.mkdir()
