"""The scores of ties, and Browser's arrows. The server compares them, and writes what differs."""

from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riskgraph.store.connection import Database, Transaction
from riskgraph.store.properties import as_lists

TIE_SCORES = ["probability", "reverse_probability", "stability", "kept"]
ARROW_SCORES = ["chance", "share", "relation"]
ENDS = ["source", "target"]
# Most ties' scores move a little every day, and rounding spares writing those again.
DECIMALS = 3
# A tie that the edge rule does not keep is scored only if it has a probability of this much.
LEAST_SCORED = 0.01
BATCH_SOURCES = 2_500


def put_tie_scores(
    to: Database | Transaction, ties: pd.DataFrame, arrows: pd.DataFrame, day: date | None
) -> Iterator[int]:
    """Make these the only scored ties and the only arrows.

    In a transaction, it yields how many each batch changed. Otherwise each batch has its own, and
    a few are written at once.

    Args:
        ties: `source` and `target` (party ids), `payment`, `kind`, and `TIE_SCORES`.
        arrows: `source`, `target` and `ARROW_SCORES`.
        day: Only the links in force on it are scored.
    """
    (sources,) = to.write("store/tie_sources")
    batches = _batches(_scored(ties), sources["of_ties"])
    yield from _write(to, "store/score_ties", batches, day=day)
    arrows = arrows.reindex(columns=[*ENDS, *ARROW_SCORES]).reset_index(drop=True)
    missing = np.ones(len(arrows), bool)
    for batch in _batches(arrows, sources["of_arrows"]):
        (answer,) = to.write("store/score_arrows", **batch.parameters())
        missing[batch.rows.index[answer["found"]]] = False
        yield answer["changed"]
    new = arrows[missing]
    yield from _write(to, "store/create_arrows", _batches(new, new["source"].unique().tolist()))


class _Batch(NamedTuple):
    """Some parties, and the `rows` of the ties or arrows that start from them."""

    sources: list[str]
    rows: pd.DataFrame

    def parameters(self) -> dict[str, Any]:
        # Outside a map, lists of another length would have the server plan its query again.
        scores = as_lists(self.rows)
        places = _places([scores.pop(name) for name in [*ENDS, "sort"] if name in scores])
        return {"batch": {"sources": self.sources, "places": places}, "new": scores}


def _write(
    to: Database | Transaction, query: str, batches: list[_Batch], **others: Any
) -> Iterator[int]:
    def parameters(batch: _Batch) -> dict[str, Any]:
        return batch.parameters() | others

    if isinstance(to, Database):
        to.write_batches(query, batches, parameters, "Scoring the ties", repeatable=False)
    else:
        yield from (to.write(query, **parameters(batch))[0]["changed"] for batch in batches)


def _scored(ties: pd.DataFrame) -> pd.DataFrame:
    """The ties that have something to show, each with its `sort` as the query names it."""
    ties = ties.reindex(columns=[*ENDS, "payment", "kind", *TIE_SCORES]).round(DECIMALS)
    likeliest = ties[["probability", "reverse_probability"]].max(axis=1)
    ties = ties[ties["kept"].eq(True) | (likeliest >= LEAST_SCORED)]
    sort = ("LINKED " + ties["kind"].astype("str")).mask(ties["payment"].astype(bool), "PAID")
    # Links of one kind between one pair cannot be told apart; all get the last one's scores.
    return ties[[*ENDS, *TIE_SCORES]].assign(sort=sort).sort_values("probability", kind="stable")


def _batches(table: pd.DataFrame, sources: list[str]) -> list[_Batch]:
    batch = pd.Index(sources, dtype="str").get_indexer(table["source"]) // BATCH_SOURCES
    return [
        _Batch(sources[start : start + BATCH_SOURCES], table[batch == number])
        for number, start in enumerate(range(0, len(sources), BATCH_SOURCES))
    ]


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
