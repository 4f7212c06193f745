"""Tables written for users, as CSV or Parquet."""

from pathlib import Path
from textwrap import TextWrapper
from typing import TYPE_CHECKING

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.files import replacing

if TYPE_CHECKING:
    from riskgraph.intake.settings import Settings

SCREEN = 100
ENDINGS = (".csv", ".csv.gz", ".parquet")
# What a spreadsheet would run: these first characters, unless the cell is a plain number.
FORMULA = r"^(?![+-]?\d+(?:\.\d+)?$)(?=[=+\-@\t\r])"


def check_output(path: Path, folder: Path, settings: "Settings", *inputs: Path) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    # `explain` prints tables too, and has no time to import the readers of files.
    from riskgraph.intake.project import listed
    from riskgraph.intake.sources import sources

    if not path.name.lower().endswith(ENDINGS) or path.is_dir():
        raise InputError(f"Cannot write {path}; name a file that ends in {', '.join(ENDINGS)}.")
    patterns = [name for source in sources(settings) for name in listed(source.settings.file)]
    target = path.resolve()
    if target in map(Path.resolve, inputs) or any(
        target.match(str((folder / name).resolve())) for name in patterns
    ):
        raise InputError(f"{path} is among the input files; write to another name.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Replace `path` with the table. In CSV, text that looks like a formula gets a leading '."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
            return
        text = table.select_dtypes(["str", "object"])
        safe = table.assign(**{name: _as_text(column) for name, column in text.items()})
        safe.to_csv(draft, index=False, header=list(_as_text(table.columns.to_series())))


def companion(out: Path, name: str) -> Path:
    """Where a table goes that belongs with the one at `out`.

    >>> companion(Path("groups.csv.gz"), "ties").name
    'groups_ties.csv.gz'
    """
    ending = "".join(out.suffixes[-2 if out.suffix.lower() == ".gz" else -1 :])
    return out.with_name(f"{out.name.removesuffix(ending)}_{name}{ending}")


def wrapped(text: str) -> str:
    """Text with no line wider than a screen, unless a single word is."""
    wrapper = TextWrapper(SCREEN, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.splitlines()))


def printed(table: pd.DataFrame) -> str:
    """A table for the terminal."""
    return table.to_string(index=False, float_format="{:.4f}".format, na_rep="")


def _as_text(column: pd.Series) -> pd.Series:
    column = column.astype("str")
    risky = column.str[:1].isin(list("=+-@\t\r"))
    return column.mask(risky, column[risky].str.replace(FORMULA, "'", regex=True))
