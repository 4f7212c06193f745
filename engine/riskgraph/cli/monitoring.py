"""`stress`, `refresh`, `models`, `approve` and `rollback`: living with a model."""

from pathlib import Path

import click

from riskgraph.cli.options import as_of_option, out_option, scenario_option, waking_server
from riskgraph.cli.output import emit, json_option

NEXT = "Run `riskgraph refresh` to score the book anew."


@click.command()
@click.argument("parties", metavar="[PARTY]...", nargs=-1)
@as_of_option
@out_option("each loan's new pd and its path", required=False)
@click.option(
    "--rank",
    type=click.IntRange(0, 1000),
    default=0,
    metavar="N",
    help="Also list the N parties whose failure would cost most.",
)
@click.option(
    "--correlation",
    type=click.FloatRange(0, 1, max_open=True),
    help="How strongly all borrowers share one economy. Default: Basel's for each one's pd.",
)
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="The segment to shock, by a column of the loans or the parties. May be repeated.",
)
@click.option(
    "--odds",
    type=float,
    metavar="N",
    help="Multiply the odds of default by N in that segment, or else in the whole book.",
)
@scenario_option
@json_option
@waking_server
def stress(
    parties: tuple[str, ...],
    as_of: str | None,
    out: Path | None,
    rank: int,
    correlation: float | None,
    where: tuple[str, ...],
    odds: float | None,
    scenario: Path | None,
    as_json: bool,
) -> None:
    """Show what happens if these parties fail, or a segment or the economy worsens.

    With none of these, it gives the book's losses as things stand.
    """
    from riskgraph.workflows.stress import stress

    result = stress(Path.cwd(), parties, as_of, out, rank, correlation, where, odds, scenario)
    emit(result.to_dict(), result.summary(), as_json)


@click.command()
@as_of_option
@click.option("--retrain", is_flag=True, help="Train anew, and switch if it validates as well.")
@out_option("the scores, in place of scores.csv,", required=False)
@json_option
@waking_server
def refresh(as_of: str | None, retrain: bool, out: Path | None, as_json: bool) -> None:
    """Load what is new, rescore, and report what changed.

    Writes the scores, with watchlist.csv and drift.csv beside them. The exit code is 75 if
    another command is at work.
    """
    from riskgraph.workflows.refresh import refresh

    result = refresh(Path.cwd(), as_of, retrain, out)
    emit(result.to_dict(), result.summary(), as_json)


@click.command()
@json_option
def models(as_json: bool) -> None:
    """List the saved models."""
    from riskgraph.report.output import printed
    from riskgraph.workflows.models import list_models

    table = list_models(Path.cwd())
    text = printed(table) if len(table) else "The project has no model yet."
    emit({"models": table.to_dict("records")}, text, as_json)


@click.command()
@click.argument("model", required=False)
@click.option("--by", metavar="NAME", help="Who approves. Default: the user who is logged in.")
@json_option
def approve(model: str | None, by: str | None, as_json: bool) -> None:
    """Make the waiting models, or MODEL, current, and record who approved them."""
    from riskgraph.workflows.models import approve

    approved = approve(Path.cwd(), model, by).to_dict("records")
    lines = [
        f"The {row['scoring']} model {row['model']} is current, approved by "
        f"{row['approved_by']} at {row['approved_at']}."
        for row in approved
    ]
    emit({**approved[0], "models": approved}, "\n".join([*lines, NEXT]), as_json)


@click.command()
@click.argument("model", required=False)
@json_option
def rollback(model: str | None, as_json: bool) -> None:
    """Bring back the models before the current ones, or MODEL."""
    from riskgraph.workflows.models import roll_back

    current = roll_back(Path.cwd(), model)
    lines = [f"Model {version} is current." for version in current]
    emit({"model": model or current[0], "models": current}, " ".join([*lines, NEXT]), as_json)
