"""`backtest`: the stored scores against what followed."""

from pathlib import Path

import click

from riskgraph.cli.options import as_of_option, out_option, waking_server
from riskgraph.cli.output import emit, json_option


@click.command()
@click.option(
    "--from",
    "start",
    metavar="DATE",
    help="Test the scores as of this day or later (YYYY-MM-DD). Default: all.",
)
@as_of_option
@out_option("a row for each grade", required=False)
@json_option
@waking_server
def backtest(start: str | None, as_of: str | None, out: Path | None, as_json: bool) -> None:
    """Set the stored scores against the defaults that followed.

    The periods and the migration matrix are written beside the grades.
    """
    from riskgraph.workflows.backtest import backtest

    result = backtest(Path.cwd(), start, as_of, out)
    emit(result.to_dict(), result.summary(), as_json)
