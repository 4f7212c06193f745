"""Time every command on generated books, with the peak memory of Python and of the server.

python benchmarks/scale.py                  100,000, a million and ten million payments
python benchmarks/scale.py 1000000          one size
python benchmarks/scale.py --beside ../old  also another checkout on the same books, with ratios

A checkout from before both models were trained by default needs `--scoring monitoring`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pandas as pd
import psutil

MONTHS = 36
PAYMENTS_PER_FIRM = 61
GB = 2**30
HERE = Path(__file__).resolve().parents[1]


def write_book(folder: Path, payments: int, scoring: str | None) -> None:
    """A book up to two days before its end, with the last day's payments set aside."""
    from riskgraph.synthetic.economy import generate

    economy = generate(firms=payments // PAYMENTS_PER_FIRM, months=MONTHS)
    until = economy.date - pd.Timedelta(days=2)
    economy.write(folder, until)
    settings = folder / "riskgraph.toml"
    text = settings.read_text().replace("payments.csv", "payments*.csv")
    if scoring:
        text = text.replace("[model]\n", f'[model]\nscoring = "{scoring}"\n')
    settings.write_text(text)
    economy.payments[economy.payments["date"] == economy.date].to_csv(folder / "next", index=False)
    application = economy.loans.tail(1).drop(columns=["opened", "closed", "defaulted"])
    application.assign(loan="new").to_csv(folder / "application.csv", index=False)
    print(f"{len(economy.payments):,} payments, {economy.loans['firm'].nunique():,} borrowers")


@contextmanager
def peaks(*processes: psutil.Process) -> Iterator[list[int]]:
    """The most resident memory of each process, and of all at once."""
    most, done = [0] * (len(processes) + 1), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            try:
                now = [process.memory_info().rss for process in processes]
            except psutil.NoSuchProcess:
                return
            most[:] = map(max, most, [*now, sum(now)])

    threading.Thread(target=watch, daemon=True).start()
    yield most
    done.set()


def command(checkout: Path, folder: Path, *arguments: str) -> psutil.Popen:
    return psutil.Popen(
        [sys.executable, "-m", "riskgraph", *arguments, "--json"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout / "engine")},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def time_commands(checkout: Path, folder: Path, server: psutil.Process) -> pd.Series:
    seconds = {}

    def timed(name: str, *arguments: str) -> dict:
        start, process = time.perf_counter(), command(checkout, folder, *arguments)
        with peaks(process, server) as most:
            printed = process.communicate()[0]
        seconds[name] = time.perf_counter() - start
        memory = "Python {:.1f}, server {:.1f}, both {:.1f} GB".format(*(n / GB for n in most))
        print(f"  {name:<26}{seconds[name]:8.1f} s   {memory}", flush=True)
        return json.loads(printed)

    timed("load", "load")
    trained = timed("train", "train")
    scored = timed("score", "score", "--out", "scores.csv")
    scores = pd.read_csv(folder / "scores.csv")
    exposed = scores.loc[scores["contagion"].idxmax()]
    timed("explain", "explain", exposed["loan_id"])
    timed("score one application", "score", "application.csv", "--out", "one.csv")
    timed("stress", "stress", exposed["borrower_id"], "--out", "stress.csv")
    if checkout == HERE:
        timed("stress of a segment", "stress", "--where", "sector=retail", "--odds", "2")
        timed("exposures", "exposures", "--out", "groups.csv")
        timed("ecl", "ecl", "--out", "ecl.csv")
    # Training has already taken the snapshot that the first score needs.
    next_day = f"{pd.Timestamp(scored['as_of']) + pd.Timedelta(days=1):%F}"
    timed("score as of a new day", "score", "--as-of", next_day, "--out", "scores.csv")
    (folder / "next").rename(folder / "payments-next.csv")
    timed("refresh", "refresh")
    seconds["files to scores"] = seconds["load"] + seconds["train"] + seconds["score"]
    allowed = seconds["score as of a new day"] + seconds["load"] / 4
    print(f"  refresh over (score + load / 4): {seconds['refresh'] / allowed:.2f}")
    print(f"  AUC {trained['auc']:.3f}, without the network {trained['auc_without_network']:.3f}")
    return pd.Series(seconds)


def time_project(checkout: Path, folder: Path) -> pd.Series:
    print(f"{checkout}, in {folder}")
    try:
        status = json.loads(command(checkout, folder, "db", "start").communicate()[0])
        return time_commands(checkout, folder, psutil.Process(status["pid"]))
    finally:
        command(checkout, folder, "db", "stop").communicate()


def time_book(payments: int, options: argparse.Namespace) -> pd.Series:
    with nullcontext(tempfile.mkdtemp()) if options.keep else tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "ours"
        folder.mkdir()
        scoring = ["--scoring", options.scoring] if options.scoring else []
        write = [sys.executable, __file__, str(payments), "--write", folder, *scoring]
        subprocess.run(write, check=True)
        if not options.beside:
            return time_project(HERE, folder)
        theirs = time_project(
            options.beside.resolve(), shutil.copytree(folder, Path(name) / "other")
        )
        ours = time_project(HERE, folder)
        print(pd.DataFrame({"other": theirs, "ours": ours, "times faster": theirs / ours}).round(2))
        return ours


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("payments", nargs="*", type=int, default=[10**5, 10**6, 10**7])
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the first book")
    parser.add_argument("--keep", action="store_true", help="leave the projects for profiling")
    parser.add_argument("--beside", type=Path, metavar="DIR", help="another checkout to time")
    parser.add_argument(
        "--scoring", choices=["monitoring", "application"], help="train only this model"
    )
    options = parser.parse_args()
    if options.write:
        write_book(options.write, options.payments[0], options.scoring)
        return
    os.environ.pop("NEO4J_URI", None)
    table = pd.DataFrame({size: time_book(size, options) for size in options.payments})
    print(f"\nSeconds\n{table.round(1)}")
    if table.shape[1] > 1:
        print(f"\nOver the size before\n{(table / table.shift(axis=1)).iloc[:, 1:].round(1)}")


if __name__ == "__main__":
    main()
