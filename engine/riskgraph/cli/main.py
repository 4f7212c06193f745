"""The `riskgraph` command. Each subcommand imports its workflow only when it runs."""

import atexit
import gc
import logging
from typing import Any

import click

from riskgraph.cli import (
    backtest,
    book,
    browse,
    db,
    deployment,
    ecl,
    exposures,
    modelling,
    monitoring,
)
from riskgraph.errors import BusyError, RiskgraphError


class Busy(click.ClickException):
    """What sysexits.h calls a temporary failure: a scheduler may try again."""

    exit_code = 75


class Progress(logging.Handler):
    """Sends progress to whatever stderr is at the time."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class Commands(click.Group):
    """Prints expected errors as one sentence, and lets bugs surface."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (RiskgraphError, OSError) as fault:
            if isinstance(fault, BrokenPipeError):
                raise
            error = Busy if isinstance(fault, BusyError) else click.ClickException
            raise error(_sentence(fault)) from fault


def _sentence(fault: Exception) -> str:
    if isinstance(fault, OSError) and fault.strerror:
        return f"{fault.strerror}: {fault.filename}." if fault.filename else f"{fault.strerror}."
    return str(fault)


@click.group(
    cls=Commands,
    commands=[
        book.demo,
        book.init,
        book.load,
        modelling.train,
        modelling.score,
        modelling.explain,
        monitoring.stress,
        exposures.exposures,
        ecl.ecl,
        monitoring.refresh,
        backtest.backtest,
        monitoring.models,
        monitoring.approve,
        monitoring.rollback,
        deployment.export,
        deployment.serve,
        browse.browse,
        db.db,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="riskgraph")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Credit risk on Neo4j: communities, default contagion and a voting ensemble.

    Commands run in a project folder, which holds riskgraph.toml.
    """
    # Importing the libraries makes a million lasting objects. Searching them for garbage, then and
    # at exit, would take a third of a short command's time.
    brief = ctx.invoked_subcommand in ("explain", "score")
    gc.set_threshold(2_000_000 if brief else 200_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("riskgraph")
    log.handlers = [Progress()]
    log.setLevel(logging.INFO)
