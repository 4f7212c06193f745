"""Writing a generated book as a project."""

from pathlib import Path

import pandas as pd

from riskgraph.files import replacing


def write_project(folder: Path | str, tables: dict[str, pd.DataFrame], settings: str) -> None:
    """Write each table as a CSV file under its name, and `settings` as riskgraph.toml."""
    for name, table in tables.items():
        with replacing(Path(folder) / f"{name}.csv") as draft:
            table.to_csv(draft, index=False)
    with replacing(Path(folder) / "riskgraph.toml") as draft:
        draft.write_text(settings, encoding="utf-8")
