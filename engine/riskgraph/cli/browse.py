"""`riskgraph browse`."""

from pathlib import Path

import click

from riskgraph.cli.output import emit, json_option


@click.command()
@click.argument("query", required=False)
@click.argument("about", metavar="[ID]", required=False)
@click.option("--list", "list_only", is_flag=True, help="Only list the queries.")
@click.option("--print", "print_only", is_flag=True, help="Only print QUERY, to be pasted.")
@click.option("--no-open", is_flag=True, help="Print the address without opening it.")
@json_option
def browse(
    query: str | None,
    about: str | None,
    list_only: bool,
    print_only: bool,
    no_open: bool,
    as_json: bool,
) -> None:
    """Open Neo4j Browser on the book, and say how to sign in.

    QUERY names a shipped query, whose table is printed and whose text is put in the editor. ID is
    the party, loan or community that it is about. With --json nothing is opened.
    """
    from riskgraph.workflows import browse

    if list_only:
        emit({"queries": browse.questions()}, browse.listing(), as_json)
    elif print_only:
        if query is None:
            raise click.UsageError("--print needs the name of a query; --list gives them.")
        text = browse.query_text(query, about)
        emit({"query": text}, text.rstrip(), as_json)
    else:
        result = browse.browse(Path.cwd(), query, about, launch=not (no_open or as_json))
        emit(result.to_dict(), result.summary(), as_json)
