"""A PostgreSQL on loopback, for as long as a test needs it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def running_postgresql(password, script="select 1"):
    """The port of a server that has run `script`, and asks the user `risk` for `password`."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not any(found):
        pytest.skip("PostgreSQL is not installed")
    tools = Path(next(filter(None, found))).resolve().parent
    user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as home, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(home, "password").write_text(password)
        if user:
            shutil.chown(home, user)

        def run(tool, *arguments):
            environment = os.environ | {"PGPASSWORD": password, "PGCLIENTENCODING": "UTF8"}
            command = [tools / tool, *arguments]
            subprocess.run(command, user=user, cwd=home, env=environment, check=True)

        run("initdb", "data", "-N", "-Urisk", "-Ascram-sha-256", "--pwfile=password", "-EUTF8")
        run("pg_ctl", "start", "-Ddata", "-llog", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            run("psql", "-Xq", "-h127.0.0.1", f"-p{port}", "-Urisk", "-dpostgres", "-c", script)
            yield port
        finally:
            run("pg_ctl", "stop", "-Ddata", "-mimmediate")
