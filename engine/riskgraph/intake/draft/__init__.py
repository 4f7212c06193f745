"""A first riskgraph.toml, guessed from the names and values of the tables' columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from riskgraph.errors import InputError
from riskgraph.intake.databases import Database
from riskgraph.intake.draft.loans import LoanBook, choose_loans
from riskgraph.intake.draft.model import model_table
from riskgraph.intake.draft.others import other_tables
from riskgraph.intake.draft.profiles import Profile
from riskgraph.intake.draft.text import comment
from riskgraph.intake.parsing.formats import Opener
from riskgraph.intake.parsing.headers import NoHeaderError
from riskgraph.intake.passwords import without_passwords
from riskgraph.intake.settings import Source

PREFACE = """\
# Drafted by `riskgraph init`. Values name your columns; the other columns become features.
# Read each line marked CHECK, which the files could not settle. Then run `riskgraph load`."""
# A database's table is judged by this many of its rows.
SAMPLE = 1_000_000


def draft_settings(places: Sequence[Path | str], folder: Path) -> str:
    """The text of a riskgraph.toml for a project in `folder`, from files and URLs of databases."""
    profiles, unread = _profiles(places, Path(folder).absolute())
    if not profiles:
        raise InputError(unread[0] if unread else "No table was found; name one, such as loans.")
    book = LoanBook(choose_loans(profiles))
    others, unused = other_tables([p for p in profiles if p is not book.profile], book)
    tables = [book.table(others), *book.links(), *others, model_table(book, others)]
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
        alike = profile.source.get("query") or frozenset(profile.sheets[0].columns)
        first = tables.setdefault(alike, profile)
        if first is not profile:
            first.files += profile.files
            first.sheets += profile.sheets
    return list(tables.values()), unread


def _readers(places: Sequence[Path | str], folder: Path) -> Iterator[Callable[[], Profile]]:
    for path in sorted({Path(place).absolute() for place in places if not _is_url(place)}):
        if not path.is_file():
            raise InputError(
                f"There is no file {path}; name the files that hold your "
                "tables, or a database's URL."
            )
        yield partial(_of_file, path, folder)
    for url in map(str, filter(_is_url, places)):
        for name, query in Database(url, folder, "The database").tables().items():
            yield partial(_of_query, Database(url, folder, f"the table {name}"), name, query)


def _of_file(path: Path, folder: Path) -> Profile:
    name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    try:
        return Profile([name], [Opener(path.name, "its table", Source(file=name)).open(path)])
    except NoHeaderError as error:
        columns = [f"column_{place + 1}" for place in range(error.width)]
    sheet = Opener(path.name, "its table", Source(file=name, columns=columns)).open(path)
    return Profile([name], [sheet], {"columns": columns})


def _of_query(database: Database, name: str, query: str) -> Profile:
    source = {"url": without_passwords(database.url), "query": query}
    opener = Opener(database.label, "its table", Source.model_validate(source))
    return Profile([name], [opener.arrow(database.rows(query, SAMPLE))], source)
