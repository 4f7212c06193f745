"""A first riskgraph.toml, guessed from the names and values of the tables' columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from riskgraph.errors import InputError
from riskgraph.intake.databases import Database
from riskgraph.intake.draft.book import LoanBook, choose_loans
from riskgraph.intake.draft.loans import links_tables, loans_table
from riskgraph.intake.draft.model import model_table
from riskgraph.intake.draft.opening import layout, open_file, open_query, with_date_order
from riskgraph.intake.draft.others import other_tables
from riskgraph.intake.draft.profiles import Profile
from riskgraph.intake.draft.text import comment

PREFACE = """\
# Drafted by `riskgraph init`. Values name your columns; the other columns become features.
# Read each line marked CHECK, which the files could not settle. Then run `riskgraph load`."""


def draft_settings(places: Sequence[Path | str], folder: Path) -> str:
    """The text of a riskgraph.toml for a project in `folder`, from files and URLs of databases."""
    profiles, unread = _profiles(places, Path(folder).absolute())
    if not profiles:
        raise InputError(unread[0] if unread else "No table was found; name one, such as loans.")
    book = LoanBook(choose_loans(profiles))
    others, unused = other_tables([p for p in profiles if p is not book.profile], book)
    tables = [loans_table(book, others), *links_tables(book), *others, model_table(book, others)]
    left_out = [f"CHECK: left out, since {fault}" for fault in unread] + [
        f"CHECK: left out, since nothing ties it to the loans: {', '.join(profile.files)}"
        for profile in unused
    ]
    parts = [PREFACE, *map(str, tables), "\n".join(map(comment, left_out))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _is_url(place: Path | str) -> bool:
    return isinstance(place, str) and (
        "://" in place or place.startswith("${") or "password=" in place
    )


def _profiles(places: Sequence[Path | str], folder: Path) -> tuple[list[Profile], list[str]]:
    """A profile for each table, and the faults of unreadable ones. Like files make one table."""
    tables: dict[object, Profile] = {}
    unread = []
    for read in _readers(places, folder):
        try:
            profile = read()
            if not profile.rows:
                raise InputError(f"{profile.sheets[0].label} has no rows below its header.")
        except InputError as error:
            unread.append(str(error))
            continue
        first = tables.setdefault(layout(profile), profile)
        if first is not profile:
            first.files += profile.files
            first.sheets += profile.sheets
            first.source |= profile.source
    return list(map(with_date_order, tables.values())), unread


def _readers(places: Sequence[Path | str], folder: Path) -> Iterator[Callable[[], Profile]]:
    for path in sorted({Path(place).absolute() for place in places if not _is_url(place)}):
        if not path.is_file():
            raise InputError(
                f"There is no file {path}; name the files that hold your "
                "tables, or a database's URL."
            )
        yield partial(open_file, path, folder)
    for url in map(str, filter(_is_url, places)):
        for name, query in Database(url, folder, "The database").tables().items():
            yield partial(open_query, Database(url, folder, f"the table {name}"), name, query)
