"""Sources that have stopped while the book went on. Their silence would be read as good news."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.features import ledger
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.moments import DAY
from riskgraph.pipeline.features import uses_ties
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.unread_columns import refuse_unread_columns
from riskgraph.store.cache import StoredTables
from riskgraph.store.catalog import name_of, table_key, timestamp
from riskgraph.store.loading.ledger import listed_payments
from riskgraph.store.ties import read_ties
from riskgraph.timeline.asof import DateLike, parse_date

# A source is stale after this many times the longest pause between its last days with rows.
PAUSES, RECENT_DAYS = 1.4, 30
# It is never stale sooner than this. Loans are opened and default less steadily than money moves.
SHORTEST, SHORTEST_FOR_LOANS = 14 * DAY, 62 * DAY


def refuse_stale_sources(
    stored: StoredTables, settings: Settings, model: SavedModel | None, as_of: DateLike | None
) -> None:
    """Refuse to score past the end of a source that shows defaults or feeds the model."""
    assert stored.db is not None
    refuse_unread_columns(stored.db, stored.folder, [*model.columns, *model.needs] if model else ())
    if (date := timestamp(stored.catalog.date)) is None:
        return
    date = date if as_of is None else min(date, parse_date(as_of))
    trained = model and model.as_of
    # A feature's source may lag as far as it did in training. One of defaults may not.
    needed = dict.fromkeys(_of_features(model) if model else (), trained)
    needed |= dict.fromkeys(_of_defaults(stored, settings))
    for key in (key for key in needed if key in stored.catalog.tables):
        shortest = SHORTEST_FOR_LOANS if key == "loans" else max(SHORTEST, _period(stored, key))
        if (last := stopped_on(_days(stored, key), date, needed[key], shortest)) is not None:
            quiet = " If no loan has changed since, set [model] exported." * (key == "loans")
            raise InputError(
                f"The table {name_of(key)} stops on {last} while the book goes on to "
                f"{date:%Y-%m-%d}, so scores would miss what has happened since; load its newer "
                f"rows, or add `--as-of {last}`.{quiet}"
            )


def stopped_on(
    days: np.ndarray, date: pd.Timestamp, trained: pd.Timestamp | None, shortest: np.timedelta64
) -> np.datetime64 | None:
    """The last of the sorted `days` up to `date`, if the source has been silent too long since.

    >>> tape = np.array(["2024-01-31", "2024-02-29", "2024-03-31"], dtype="datetime64[D]")
    >>> [str(stopped_on(tape, pd.Timestamp(day), None, DAY)) for day in ("2024-04", "2024-06")]
    ['None', '2024-03-31']
    """
    today = np.datetime64(date, "D")
    days = days[days <= today]
    if len(days) < 2:
        return None
    allowed = max(shortest, np.diff(days[-RECENT_DAYS:]).max() * PAUSES)
    if trained is not None and days[0] <= (then := np.datetime64(trained, "D")):
        allowed += then - days[days <= then][-1]
    return days[-1] if today - days[-1] > allowed else None


def _period(stored: StoredTables, key: str) -> np.timedelta64:
    """The usual gap between a history's dates. Yearly accounts arrive in a season, then pause."""
    history = "known" in stored.catalog.tables[key].kinds
    dates: np.ndarray = np.sort(stored[key]["date"].unique()) if history else np.empty(0)
    return np.median(np.diff(dates)) if len(dates) > 1 else SHORTEST


def _days(stored: StoredTables, key: str) -> np.ndarray:
    """The days on which a table has rows, in order."""
    kinds = stored.catalog.tables[key].kinds
    if key == "payments" and "origin" not in kinds:
        # Without a ledger's among them, the ties have the payments' days, and are quicker to read.
        days = read_ties(stored).days
    else:
        own = "known" if "known" in kinds else "date"
        names = ["opened", "closed", "defaulted"] if key == "loans" else [own]
        times = listed_payments(stored[key]).filter(names).to_numpy().ravel()
        days = times[~np.isnat(times)].astype("datetime64[D]").view(np.int64)
    return np.sort(pd.unique(days)).astype("datetime64[D]")


def _of_defaults(stored: StoredTables, settings: Settings) -> Iterator[str]:
    if settings.loans.defaulted and settings.loans.opened and not settings.model.exported:
        yield "loans"
    rule = settings.default
    for key in (table_key("history", table.name) for table in settings.history):
        if rule and any(
            name and ATTRIBUTE + name in stored[key] for name in (rule.past_due, rule.flag)
        ):
            yield key


def _of_features(model: SavedModel) -> Iterator[str]:
    settings, ties = model.settings, uses_ties(model.network_groups)
    for sort, tables in (("history", settings.history), ("events", settings.events)):
        for table in tables:
            if table.date and any(table.name in feature for feature in model.columns):
                yield table_key(sort, table.name)
    # [criteria] renames the layers, which then no longer show where a feature comes from.
    layers = {ledger.LAYER, "economy"} if settings.criteria else set(model.layers.values())
    accounts = settings.transactions
    if accounts and (ledger.LAYER in layers or (ties and accounts.counterparty)):
        yield "transactions"
    if settings.series and "economy" in layers:
        yield "series"
    if settings.payments and ties:
        yield "payments"
