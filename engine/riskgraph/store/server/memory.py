"""How much memory the private server may take."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from riskgraph.errors import InputError

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
# By a hierarchy's controller, the file that holds a group's limit: cgroup version 2, and 1.
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def heap() -> str:
    """The most heap the server may take."""
    return _size("RISKGRAPH_HEAP", share=1 / 3, least=1024, most=5120)


def page_cache() -> str:
    """The most memory for caching the store. It is taken only as the store grows."""
    return _size("RISKGRAPH_PAGE_CACHE", share=1 / 8, least=128, most=1536)


def megabytes(size: str) -> int:
    """A size as `heap` gives it.

    >>> megabytes("2g"), megabytes("512m")
    (2048, 512)
    """
    return int(size[:-1]) * (1024 if size.endswith("g") else 1)


def _size(variable: str, share: float, least: int, most: int) -> str:
    """The variable's value, or a share of memory between bounds in megabytes, and at most half."""
    total = min([psutil.virtual_memory().total, *_limits()]) // 2**20
    usual = min(max(int(total * share), least), most, total // 2)
    size = os.environ.get(variable) or f"{usual}m"
    if not re.fullmatch(r"[1-9]\d*[mg]", size, re.IGNORECASE):
        raise InputError(f"{variable} is {size!r}; it must be a size such as 512m or 8g.")
    return size.lower()


def _limits() -> Iterator[int]:
    """The bytes that a container or a systemd unit allows this process, at each level above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller in LIMIT_FILES:
            group = PurePosixPath(path.lstrip("/"))
            for level in (group, *group.parents):
                # A container shows only some of the levels, and one without a limit says "max".
                with suppress(OSError, ValueError):
                    yield int((GROUPS / controller / level / LIMIT_FILES[controller]).read_text())
