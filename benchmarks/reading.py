"""How fast a clean CSV is read, and what files past the limits cost. The files are generated.

python benchmarks/reading.py
"""

import gzip
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.project import parse_settings
from riskgraph.intake.sources import sources

ROWS = 500_000


def read(path: Path) -> None:
    settings = parse_settings({"loans": {"file": path.name, "id": "id", "outcome": "bad"}})
    sources(settings)[0].read(path.parent, [path], {})


def seconds(reader: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    reader(path)
    return time.process_time() - start


def cost(path: Path) -> str:
    """The processor time to read or refuse a file, and the peak memory of the process."""
    start, result = time.process_time(), "refused"
    with suppress(InputError):
        read(path)
        result = "read"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return f"{path.name}: {result} in {time.process_time() - start:.2f} s and {peak} MB"


def write_extremes(folder: Path) -> None:
    block = gzip.compress(b"1234567,0\n" * 5_000_000)
    (folder / "unpacks_to_5_gb.csv.gz").write_bytes(gzip.compress(b"id,bad\n") + block * 100)
    (folder / "long_id.csv").write_text(f"id,bad\n{'a' * 10_000},1\n")
    book = openpyxl.Workbook()
    book.active.append(["id", "bad"])
    book.active.append([1, 0])
    book.active["XFD1048576"] = "x"
    book.save(folder / "far_cell.xlsx")


def write_clean(path: Path) -> None:
    random = np.random.default_rng(0)
    loans = {
        "id": [f"Loan{number}" for number in range(ROWS)],
        "opened": np.datetime64("2020-01-01") + random.integers(0, 999, ROWS),
        "amount": random.integers(1, 10**7, ROWS) / 100,
        "purpose": random.choice(["car", "house", "other"], ROWS),
        "score": random.integers(300, 850, ROWS),
        "bad": random.integers(0, 2, ROWS),
    }
    pd.DataFrame(loans).to_csv(path, index=False)


def main() -> None:
    with TemporaryDirectory() as name:
        write_extremes(folder := Path(name))
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            print(*fresh.map(cost, sorted(folder.iterdir())), sep="\n")
        write_clean(path := folder / "clean.csv")
        ours, theirs = np.min(
            [[seconds(r, path) for r in (read, pd.read_csv)] for _ in range(5)], 0
        )
        print(f"{ROWS:,} clean loans: {ours:.2f} s, {ours / theirs:.2f} times pandas.read_csv")


if __name__ == "__main__":
    main()
