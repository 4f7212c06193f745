"""`riskgraph db`: the private server of the project in the current folder."""

from pathlib import Path

import click

from riskgraph.cli.output import emit, json_option

path_argument = click.argument("path", type=click.Path(path_type=Path))


@click.group()
def db() -> None:
    """Look after the local Neo4j server.

    Other commands start it when they need it, and it then stops after half an idle hour.
    """


@db.command()
@json_option
def start(as_json: bool) -> None:
    """Start the server, and keep it up until it is stopped."""
    from riskgraph.store.server import control

    state = control.start(Path.cwd())
    emit(state.as_dict(), state.summary(), as_json)


@db.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the server. Its data stays."""
    from riskgraph.store.server import control

    stopped = control.stop(Path.cwd())
    text = "Stopped the project's server." if stopped else "The project's server was not running."
    emit({"running": False, "stopped": stopped}, text, as_json)


@db.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the server is running, and where."""
    from riskgraph.store.server import control

    state = control.status(Path.cwd())
    emit(state.as_dict(), state.summary(), as_json)


@db.command()
@path_argument
@json_option
def backup(path: Path, as_json: bool) -> None:
    """Save the graph, models and settings in one file.

    The server is stopped while the graph is copied.
    """
    from riskgraph.store.server import backup

    size = backup.backup(Path.cwd(), path)
    text = f"Saved the graph, models and settings in {path} ({size / 1e6:.1f} MB)."
    emit({"backup": str(path.resolve()), "bytes": size}, text, as_json)


@db.command()
@path_argument
@click.option("--force", is_flag=True, help="Replace the book and models that are here.")
@json_option
def restore(path: Path, force: bool, as_json: bool) -> None:
    """Bring back the graph and models from a backup.

    Nothing is replaced until the backup has been checked.
    """
    from riskgraph.store.server import backup

    backup.restore(Path.cwd(), path, force)
    emit({"restored": str(path.resolve())}, f"Restored the graph and models from {path}.", as_json)
