"""Opening a table of which no setting is known yet, and the settings that this took."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.databases import Database
from riskgraph.intake.draft.profiles import Profile
from riskgraph.intake.parsing.formats import Opener
from riskgraph.intake.parsing.headers import NoHeaderError
from riskgraph.intake.passwords import without_passwords
from riskgraph.intake.settings import Source

# A database's table is judged by this many of its rows.
SAMPLE = 1_000_000


def open_file(path: Path, folder: Path, **source: Any) -> Profile:
    """A file's profile. What `load` would ask about its header or encoding is drafted."""
    name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    try:
        sheet = Opener(path.name, "its table", Source(file=name, **source)).open(path)
    except NoHeaderError as error:
        columns = [f"column_{place + 1}" for place in range(error.width)]
        return open_file(path, folder, **source, columns=columns)
    except InputError as error:
        if "is not UTF-8" not in str(error):
            raise
        return open_file(path, folder, **source, encoding="cp1252")
    return Profile([name], [sheet], source)


def open_query(database: Database, name: str, query: str) -> Profile:
    source = {"url": without_passwords(database.url), "query": query}
    opener = Opener(database.label, "its table", Source.model_validate(source))
    return Profile([name], [opener.arrow(database.rows(query, SAMPLE))], source)


def layout(profile: Profile) -> object:
    """What the files of one table share. Without a header, as many columns prove nothing."""
    if "query" in profile.source:
        return profile.source["url"], profile.source["query"]
    first = Profile(profile.files, profile.sheets).fields[:3] * ("columns" in profile.source)
    return frozenset(profile.sheets[0].columns), *((f.kind, f.is_time) for f in first)


def with_date_order(profile: Profile) -> Profile:
    """Settle an ambiguous order of day and month, if only one order gives credible dates."""
    doubts = {f.name: f.fault for f in profile.fields if f.is_time and "date_order" in f.fault}
    if not doubts:
        return profile
    credible = []
    for order in ("dmy", "mdy", "ymd"):
        if all(f'"{order}"' in doubt for doubt in doubts.values()):
            stated = profile.sheets[0].settings.model_copy(update={"date_order": order})
            sheets = [replace(sheet, settings=stated) for sheet in profile.sheets]
            trial = Profile(profile.files, sheets, profile.source | {"date_order": order})
            credible += [trial] * any(_is_credible(trial[name].times) for name in doubts)
    return credible[0] if len(credible) == 1 else profile


def _is_credible(times: pd.Series | None) -> bool:
    """Dates that are read in the wrong order keep to one month, or one day, of many years."""
    if times is None:
        return False
    years, months, days = (part.nunique() for part in (times.dt.year, times.dt.month, times.dt.day))
    return not ((months == 1 and years > 1 and days > 5) or (days <= 3 and years > 25))
