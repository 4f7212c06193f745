"""When the watcher stops a server, on a clock of our own and a program that only listens."""

import os
import socket
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import psutil
import pytest

from riskgraph.store.server import idle
from riskgraph.store.server.process import LAST_USED, STAYS_UP

LISTENER = """
import socket
listener, links = socket.create_server(("127.0.0.1", 0)), []
print(listener.getsockname()[1], flush=True)
while True:
    link = listener.accept()[0]
    links.append(link)
    link.send(b"!")
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with psutil.Popen([sys.executable, "-S", "-c", LISTENER], stdout=subprocess.PIPE) as process:

        def stop():
            process.terminate()
            process.wait()

        ports = (int(process.stdout.readline()),)
        yield SimpleNamespace(ports=ports, process=lambda: process, held=nullcontext, stop=stop)
        if process.poll() is None:
            process.kill()


def watched(server, monkeypatch, events, process=None):
    """The second at which a watch with a limit of 60 ends. `events` happen at their seconds."""
    clock = SimpleNamespace(now=0)

    def sleep(seconds):
        clock.now += seconds
        assert clock.now < 1000
        events.get(clock.now, lambda: None)()

    monkeypatch.setattr(idle, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    idle.watch(server, process or server.process(), 60)
    return clock.now


def test_an_open_connection_is_use(server, monkeypatch):
    link = socket.create_connection(("127.0.0.1", *server.ports))
    link.recv(1)
    assert 360 <= watched(server, monkeypatch, {300: link.close}) <= 375
    assert not server.process().is_running()


def test_a_command_between_two_looks_is_use(server, monkeypatch, tmp_path):
    (tmp_path / LAST_USED).touch()
    events = {50: lambda: os.utime(LAST_USED, (1, 1))}
    assert 110 <= watched(server, monkeypatch, events) <= 125


def test_a_server_that_is_told_to_stay_up_is_left_alone(server, monkeypatch, tmp_path):
    assert watched(server, monkeypatch, {30: (tmp_path / STAYS_UP).touch}) == 30
    assert server.process().is_running()


def test_a_server_whose_folder_has_gone_is_killed(server, monkeypatch):
    process, server.process, server.held = server.process(), lambda: None, None
    watched(server, monkeypatch, {70: process.wait}, process)
    assert process.wait() == -9
