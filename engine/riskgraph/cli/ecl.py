"""`ecl`: IFRS 9 stages and expected credit losses."""

from pathlib import Path

import click

from riskgraph.cli.options import FILE, as_of_option, out_option, scenario_option, waking_server
from riskgraph.cli.output import emit, json_option


@click.command()
@as_of_option
@out_option("each open loan's stage and loss", required=False)
@scenario_option
@click.option("--curves", type=FILE, help="Write each loan's pd and loss, month by month, here.")
@click.option("--loan", "loans", multiple=True, metavar="ID", help="Only this loan's curves.")
@json_option
@waking_server
def ecl(
    as_of: str | None,
    out: Path | None,
    scenario: Path | None,
    curves: Path | None,
    loans: tuple[str, ...],
    as_json: bool,
) -> None:
    """Give IFRS 9 stages and expected credit losses."""
    from riskgraph.workflows.ecl import ecl

    result = ecl(Path.cwd(), as_of, out, scenario, curves, loans)
    emit(result.to_dict(), result.summary(), as_json)
