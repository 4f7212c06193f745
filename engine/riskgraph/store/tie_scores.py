"""The scores of ties, and Browser's arrows. The server compares them, and writes what differs."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.store.connection import Database, Transaction
from riskgraph.store.properties import as_lists

TIE_SCORES = ["probability", "reverse_probability", "stability", "kept"]
ARROW_SCORES = ["chance", "share", "relation"]
ENDS = ["source", "target"]
# Most ties' scores move a little every day, and rounding spares writing those again.
DECIMALS = 3
BATCH_SOURCES = 5_000


def put_tie_scores(
    to: Database | Transaction, ties: pd.DataFrame, arrows: pd.DataFrame, day: date | None
) -> Iterator[int]:
    """Make these the only scored ties and the only arrows. Yields how many each batch changed.

    Args:
        ties: `source` and `target` (party ids), `payment`, `kind`, and `TIE_SCORES`.
        arrows: `source`, `target` and `ARROW_SCORES`.
        day: Only the links in force on it are scored.
    """
    (sources,) = to.write("store/tie_sources")
    for batch, _ in _batches(_scored(ties), [*ENDS, "sort"], sources["of_ties"]):
        yield to.write("store/score_ties", **batch, day=day)[0]["changed"]
    arrows = arrows.reindex(columns=[*ENDS, *ARROW_SCORES])
    missing = np.ones(len(arrows), bool)
    for batch, rows in _batches(arrows, ENDS, sources["of_arrows"]):
        (answer,) = to.write("store/score_arrows", **batch)
        missing[rows[answer["found"]]] = False
        yield answer["changed"]
    new = arrows[missing]
    for batch, rows in _batches(new, ENDS, new["source"].unique().tolist()):
        to.write("store/create_arrows", **batch)
        yield len(rows)


def _scored(ties: pd.DataFrame) -> pd.DataFrame:
    """The ties that have something to show, each with its `sort` as the query names it."""
    ties = ties.reindex(columns=[*ENDS, "payment", "kind", *TIE_SCORES]).round(DECIMALS)
    ties = ties[ties[TIE_SCORES].fillna(0).any(axis=1)]
    sort = ("LINKED " + ties["kind"].astype("str")).mask(ties["payment"].astype(bool), "PAID")
    # Links of one kind between one pair cannot be told apart; all get the last one's scores.
    return ties[[*ENDS, *TIE_SCORES]].assign(sort=sort).sort_values("probability", kind="stable")


def _batches(
    table: pd.DataFrame, key: list[str], sources: list[str]
) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """A query's parameters for some of the `sources` at a time, and their rows of the table."""
    batch = pd.Index(sources, dtype="str").get_indexer(table["source"]) // BATCH_SOURCES
    for number, start in enumerate(range(0, len(sources), BATCH_SOURCES)):
        rows = np.flatnonzero(batch == number)
        lists = as_lists(table.iloc[rows])
        places = _places([lists.pop(name) for name in key])
        yield {"sources": sources[start : start + BATCH_SOURCES], "places": places, **lists}, rows


def _places(keys: list[list[str]]) -> dict[str, Any]:
    """Each row's place, in maps that are nested by its keys.

    >>> _places([["A", "A", "B"], ["B", "C", "A"]])
    {'A': {'B': 0, 'C': 1}, 'B': {'A': 2}}
    """
    places: dict[str, Any] = {}
    levels = [places] * len(keys[0])
    for names in keys[:-1]:
        levels = [level.setdefault(name, {}) for level, name in zip(levels, names, strict=True)]
    for place, (level, name) in enumerate(zip(levels, keys[-1], strict=True)):
        level[name] = place
    return places
