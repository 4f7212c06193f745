"""Merging newer files into the stored tables, and the keys by which rows are matched."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from riskgraph.store.tables.rows import among, codes, in_order, occurrences, partners, stacked

# The columns that identify a row. Rows that share them are numbered within their file.
IDENTITY = {
    "loans": ["id"],
    "parties": ["id"],
    "regions": ["id"],
    "series": ["date"],
    "payments": ["date", "payer", "payee", "amount"],
    "transactions": ["date", "party", "amount", "counterparty", "kind"],
    "links": ["source", "target", "kind", "date"],
    "events": ["date", "party", "kind"],
    "history": ["known", "subject", "date"],
    "overrides": ["date", "subject"],
}
# These identify rows that have ids instead. Both sides' ledgers may give a transfer the same id.
BY_ID = {"payments": ["id"], "transactions": ["id", "party"]}


def identity(sort: str, table: pd.DataFrame) -> list[str]:
    """The columns by which the rows of this table are known."""
    if sort in BY_ID and table["id"].notna().any():
        return BY_ID[sort]
    return IDENTITY[sort] + (["currency"] if sort in BY_ID and "currency" in table else [])


def merged(sort: str, layers: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As `overlay`, but a layer that lacks a column leaves the earlier values in it."""
    runs = groupby(layers, key=lambda layer: frozenset(layer.columns))
    table, *later = (overlay(sort, list(run)) for _, run in runs)
    for layer in later:
        if lacking := [name for name in table if name not in layer]:
            match = partners(layer, table, identity(sort, layer))
            layer = layer.join(table[lacking].reindex(match).set_axis(layer.index))
        table = overlay(sort, [table, layer])
    return table


def overlay(sort: str, layers: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table from several, in which a later layer's values win.

    A row that a layer has n times is there n times at least, so identical rows in one file are
    all kept while files that overlap add nothing.

    >>> day = pd.DataFrame({"id": ["a", "a"], "x": [1.0, 1.0]})
    >>> overlay("regions", [day, day.head(1).assign(x=2.0)])["x"].tolist()
    [1.0, 2.0]
    """
    filled = [layer for layer in layers if len(layer)]
    table = stacked(layers)
    if len(filled) < 2:
        return table
    layer = np.repeat(np.arange(len(filled)), [len(layer) for layer in filled])
    named = table["id"].notna().to_numpy() if sort in BY_ID else np.zeros(len(table), dtype=bool)
    kept = np.ones(len(table), dtype=bool)
    for group in (named, ~named):
        if group.any():
            rows = table if group.all() else table[group]
            kept[group] = _uncovered(rows, layer[group], identity(sort, rows))
    return table if kept.all() else table[kept].reset_index(drop=True)


def _uncovered(table: pd.DataFrame, layer: np.ndarray, key: list[str]) -> np.ndarray:
    """Which rows no later layer covers."""
    kept = np.ones(len(table), dtype=bool)
    # The first layer is the stored table, of which a day's file can cover very little.
    later = layer > layer[0]
    near, size = later.copy(), np.count_nonzero(~later)
    near[:size] = among(table.iloc[:size], table.iloc[size:], key)
    table, layer = table[near], layer[near]
    rows = codes(table, key)
    turn = _turns(table, layer, rows, key)
    kept[near] = ~pd.Series(rows + len(rows) * turn).duplicated(keep="last").to_numpy()
    return kept


def _turns(table: pd.DataFrame, layer: np.ndarray, rows: np.ndarray, key: list[str]) -> np.ndarray:
    """Number the repeats of a key within each layer, starting with those unchanged later."""
    within = rows + len(rows) * layer
    turn = occurrences(within).copy()
    repeated = np.flatnonzero(np.isin(rows, rows[turn > 0]))
    if len(repeated):
        twins = table.iloc[repeated]
        alike = codes(twins, list(twins.columns))
        alike = alike + len(twins) * occurrences(alike + len(twins) * layer[repeated])
        last = pd.Series(layer[repeated]).groupby(alike).transform("max").to_numpy()
        # "~row" sorts after every other name, so that values decide before positions do.
        ranked = in_order(twins.assign(**{"~last": -last, "~row": repeated}), ["~last", *key])
        order = ranked["~row"].to_numpy()
        turn[order] = occurrences(within[order])
    return turn
