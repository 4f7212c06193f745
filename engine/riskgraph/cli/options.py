"""Options that several commands take."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

as_of_option = click.option(
    "--as-of",
    metavar="DATE",
    help="Use only what was known by the end of this day (YYYY-MM-DD). Default: the book's date.",
)
scenario_option = click.option(
    "--scenario", type=EXISTING_FILE, help="A TOML file of weighted paths of the economy."
)
target_option = click.option(
    "--target",
    type=click.Choice(["default", "churn"]),
    default="default",
    help="What the model forecasts. Churn needs `churned` under [parties].",
)


def waking_server(command: Callable[..., None]) -> Callable[..., None]:
    """Have a stopped server start while the command imports its libraries."""

    @wraps(command)
    def woken(**arguments: Any) -> None:
        from riskgraph.store.server.process import wake_server

        wake_server(Path.cwd())
        command(**arguments)

    return woken


def out_option(content: str, required: bool = True) -> Callable[[Any], Any]:
    return click.option(
        "--out", type=FILE, required=required, help=f"Write {content} here, as CSV or Parquet."
    )
