import socket
from types import SimpleNamespace

import psutil
import pytest

from riskgraph.errors import InputError
from riskgraph.store.server import memory
from riskgraph.store.server.config import Ports, free_ports


@pytest.fixture(autouse=True)
def _no_limits(monkeypatch, tmp_path):
    monkeypatch.delenv("RISKGRAPH_HEAP", raising=False)
    monkeypatch.delenv("RISKGRAPH_PAGE_CACHE", raising=False)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)


def test_free_ports_are_kept_and_taken_ones_replaced():
    first = free_ports(Ports())
    with socket.create_server(("127.0.0.1", first.bolt)):
        second = free_ports(first)
    assert second.http == first.http
    assert second.bolt not in first


@pytest.mark.parametrize(
    ("gigabytes", "heap", "cache"),
    [(2, "1024m", "256m"), (12, "4096m", "1536m"), (256, "5120m", "1536m")],
)
def test_memory_follows_the_machine_within_bounds(monkeypatch, gigabytes, heap, cache):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 2**30))
    assert (memory.heap(), memory.page_cache()) == (heap, cache)


@pytest.mark.parametrize(
    ("groups", "limits", "heap"),
    [
        ("0::/", {"memory.max": 6 * 2**30}, "2048m"),
        ("0::/", {"memory.max": 2**30}, "512m"),
        ("0::/", {"memory.max": "max"}, "5120m"),
        ("0::/a/b", {"a/memory.max": 6 * 2**30, "a/b/memory.max": "max"}, "2048m"),
        ("4:memory:/docker/1\n1:cpu:/", {"memory/memory.limit_in_bytes": 6 * 2**30}, "2048m"),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, "5120m"),
    ],
)
def test_memory_respects_a_containers_limit(monkeypatch, tmp_path, groups, limits, heap):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=256 * 2**30))
    for name, content in (limits | {"cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory.heap() == heap


def test_memory_can_be_set_but_only_to_a_size(monkeypatch):
    monkeypatch.setenv("RISKGRAPH_HEAP", "16G")
    assert memory.heap() == "16g"
    monkeypatch.setenv("RISKGRAPH_HEAP", "lots")
    with pytest.raises(InputError, match="RISKGRAPH_HEAP is 'lots'"):
        memory.heap()
