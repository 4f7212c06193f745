"""`export` and `serve`: scores where the loans are made."""

import os
from pathlib import Path

import click

from riskgraph.cli.options import EXISTING_FILE, FILE, as_of_option
from riskgraph.cli.output import emit, json_option


@click.command()
@click.argument("path", type=FILE)
@as_of_option
@json_option
def export(path: Path, as_of: str | None, as_json: bool) -> None:
    """Write the model that scores applications, for use without the project.

    PATH ends in .riskgraph (any model), or in .sql or .pmml (a scorecard).
    """
    from riskgraph.workflows.export import export

    result = export(Path.cwd(), path, as_of)
    emit(result.to_dict(), result.summary(), as_json)


@click.command()
@click.argument("path", type=EXISTING_FILE, default="model.riskgraph")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@click.option(
    "--token-file", type=EXISTING_FILE, help="Holds callers' token. Default: RISKGRAPH_TOKEN."
)
@click.option(
    "--log", type=FILE, help="Add each decision, with its inputs and model, to this file."
)
def serve(path: Path, port: int, host: str, token_file: Path | None, log: Path | None) -> None:
    """Answer POST /score with an exported model, by default model.riskgraph."""
    from riskgraph.deployment.service import serve

    token = os.environ.get("RISKGRAPH_TOKEN") or None
    if token_file is not None:
        token = token_file.read_text(encoding="utf-8-sig").strip()
    serve(path, host, port, token, log)
