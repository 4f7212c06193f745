"""When an id that comes back is the same payment or ledger row, and when it is another."""

import numpy as np
import pandas as pd

from riskgraph.intake.parsing.labels import surely_distinct
from riskgraph.intake.spellings import loosely
from riskgraph.keys import within
from riskgraph.store.loading.reconcile.comparison import FEW
from riskgraph.store.loading.reconcile.findings import Findings, described
from riskgraph.store.tables.rows import codes, stacked

PARTIES = {"payments": ["payer", "payee"], "transactions": ["counterparty"]}


def merged_by_id(
    sort: str, layers: list[pd.DataFrame], book: int, findings: Findings
) -> pd.DataFrame:
    """One table from layers, oldest first, of which the one at `book` is the stored table.

    A row replaces an earlier one of its id if they share the day or the parties. Where ids start
    again in each export, they must share the day, and the parties or the amount.
    """
    table = stacked(layers)
    if sum(map(bool, map(len, layers))) < 2:
        return table
    layer = np.repeat(np.arange(len(layers)), [len(each) for each in layers])
    near = np.flatnonzero(_may_recur(table, layer == book))
    rows = table.iloc[near]
    rows = rows.assign(id=loosely(rows["id"]), day=rows["date"].dt.normalize(), layer=layer[near])
    if surely_distinct(rows["id"]):
        return table
    key = ["id", "party"] if sort == "transactions" else ["id"]
    rows = rows[rows.duplicated(key, keep=False)]
    parties, replaced = PARTIES[sort], []

    def replace_on(columns: list[str]) -> None:
        nonlocal rows
        old, used = _replaced(rows, [*key, *columns], book)
        replaced.append(rows[old])
        rows = rows[~old & ~used]

    replace_on(["day", *parties])
    replace_on(["day", "amount"])
    if not _start_again(rows, key, parties):
        replace_on(parties)
        if len(replaced[-1]) > max(FEW - 1, len(replaced[0]) + len(replaced[1])):
            findings.doubt(
                f"{sort}: ids come back with other dates, so they may start again in each file and "
                f"replace {described(table.loc[replaced[-1].index], [*key, *parties, 'date'])}",
                "add the date's column to `id`",
                "the dates were corrected",
            )
        replace_on(["day"])
    return table.drop(index=np.concatenate([each.index for each in replaced])).reset_index(
        drop=True
    )


def _may_recur(table: pd.DataFrame, stored: np.ndarray) -> np.ndarray:
    """The rows just read, and the stored rows with their ids or, to allow for lost zeros, days."""
    new = table[~stored]
    during = table["date"].between(new["date"].min().normalize(), new["date"].max())
    return during.to_numpy() | within(table["id"], new["id"])


def _replaced(rows: pd.DataFrame, key: list[str], book: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a later layer has again under `key`, and those that replace a stored one."""
    layers = rows["layer"].groupby(codes(rows, key))
    old = (rows["layer"] < layers.transform("max")).to_numpy()
    has_stored = pd.Series(old & (rows["layer"] == book).to_numpy()).groupby(codes(rows, key))
    return old, ~old & has_stored.transform("any").to_numpy()


def _start_again(rows: pd.DataFrame, key: list[str], parties: list[str]) -> bool:
    """Whether half of the ids that still recur do so with other parties and on another day."""
    rows = rows[rows.duplicated(key, keep=False)]
    counts = rows.assign(pair=codes(rows, parties)).groupby(key)[["pair", "day"]].nunique()
    days_differ = counts["day"] > 1
    recycled = (counts["pair"] > 1) & (days_differ | (len(counts) > 1))
    return bool(len(counts) and recycled.mean() >= 0.5)
