import socket
from types import SimpleNamespace

import psutil
import pytest

from riskgraph.errors import InputError
from riskgraph.store.server import config
from riskgraph.store.server.config import Ports, free_ports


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
    monkeypatch.delenv("RISKGRAPH_HEAP", raising=False)
    monkeypatch.delenv("RISKGRAPH_PAGE_CACHE", raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 2**30))
    assert (config.heap(), config.page_cache()) == (heap, cache)


def test_memory_can_be_set_but_only_to_a_size(monkeypatch):
    monkeypatch.setenv("RISKGRAPH_HEAP", "16G")
    assert config.heap() == "16g"
    monkeypatch.setenv("RISKGRAPH_HEAP", "lots")
    with pytest.raises(InputError, match="RISKGRAPH_HEAP is 'lots'"):
        config.heap()
