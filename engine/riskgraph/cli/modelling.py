"""`train`, `score` and `explain`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from riskgraph.cli.options import (
    EXISTING_FILE,
    FILE,
    as_of_option,
    out_option,
    target_option,
    waking_server,
)
from riskgraph.cli.output import emit, json_option

if TYPE_CHECKING:
    from riskgraph.pipeline.view import Target


@click.command()
@as_of_option
@click.option("--no-graph", is_flag=True, help="Leave the network out.")
@click.option("--export", type=FILE, help="Write the modelling table here, as CSV or Parquet.")
@click.option("--scorecard", type=FILE, help="Write a points scorecard of the same features here.")
@target_option
@json_option
@waking_server
def train(
    as_of: str | None,
    no_graph: bool,
    export: Path | None,
    scorecard: Path | None,
    target: "Target",
    as_json: bool,
) -> None:
    """Fit, validate and save a model, and write report.html."""
    from riskgraph.workflows.train import train

    result = train(Path.cwd(), as_of, not no_graph, export, target, scorecard)
    emit(result.to_dict(), result.summary(), as_json)


@click.command()
@click.argument("file", required=False, type=EXISTING_FILE)
@as_of_option
@out_option("the scores")
@target_option
@json_option
@waking_server
def score(file: Path | None, as_of: str | None, out: Path, target: "Target", as_json: bool) -> None:
    """Score the open loans, or the new applications in FILE.

    The scores of the book's own loans also go on the graph.
    """
    from riskgraph.workflows.score import score

    result = score(Path.cwd(), file, as_of, out, target)
    emit(result.to_dict(), result.summary(), as_json)


@click.command()
@click.argument("what", metavar="ID|FILE")
@click.argument("application", required=False)
@as_of_option
@click.option("--out", type=FILE, help="Write a page for the credit file here, as HTML.")
@target_option
@json_option
def explain(
    what: str,
    application: str | None,
    as_of: str | None,
    out: Path | None,
    target: "Target",
    as_json: bool,
) -> None:
    """Show the reasons, contributions, votes and counterparties behind one score.

    ID is a loan or a borrower. FILE holds new applications, and APPLICATION is the id of one.
    """
    from riskgraph.workflows.explain import explain

    result = explain(Path.cwd(), what, as_of, target, application, out)
    emit(result.to_dict(), result.summary(), as_json)
