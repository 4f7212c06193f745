"""`init`, `load` and `demo`: getting a book into the graph."""

from pathlib import Path

import click

from riskgraph.cli.options import waking_server
from riskgraph.cli.output import emit, json_option


@click.command()
@click.argument("places", metavar="FILE_OR_URL...", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Replace the riskgraph.toml that is here.")
@json_option
def init(places: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Draft a commented riskgraph.toml from files, or from a database's tables."""
    from riskgraph.workflows.init import init

    path = init(Path.cwd(), places, force)
    text = f"Drafted {path.name}. Read its comments, then run `riskgraph load`."
    emit({"settings": str(path)}, text, as_json)


@click.command()
@click.option("--prune", is_flag=True, help="Remove what the files no longer have.")
@click.option("--replace", is_flag=True, help="Forget the stored book and load afresh.")
@click.option("--adopt", metavar="PROJECT", help="Take over the book of the project with this id.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--accept", is_flag=True, help="Take as right the rows that a refusal has named.")
@json_option
@waking_server
def load(
    prune: bool, replace: bool, adopt: str | None, dry_run: bool, accept: bool, as_json: bool
) -> None:
    """Load the configured files into the graph.

    A load leaves the book as the files have it, or is refused and changes nothing.
    """
    from riskgraph.workflows.load import load

    result = load(Path.cwd(), prune, replace, adopt, dry_run, accept)
    emit(result.to_dict(), result.summary(), as_json)


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default="riskgraph-demo", type=click.Path(path_type=Path)
)
@json_option
def demo(folder: Path, as_json: bool) -> None:
    """Generate a small economy, then load, train and score it.

    DIR must be new or empty, and is riskgraph-demo unless given.
    """
    from riskgraph.workflows.demo import demo

    result = demo(folder.resolve())
    emit(result.to_dict(), result.summary(), as_json)
