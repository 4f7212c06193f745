"""`exposures`: the position and the groups of connected clients."""

from pathlib import Path

import click

from riskgraph.cli.options import as_of_option, out_option, waking_server
from riskgraph.cli.output import emit, json_option


@click.command()
@as_of_option
@out_option("a row for each group", required=False)
@json_option
@waking_server
def exposures(as_of: str | None, out: Path | None, as_json: bool) -> None:
    """List the groups of connected clients, the largest first.

    The ties that join them are written beside the groups. No model is needed.
    """
    from riskgraph.workflows.exposures import exposures

    result = exposures(Path.cwd(), as_of, out)
    emit(result.to_dict(), result.summary(), as_json)
