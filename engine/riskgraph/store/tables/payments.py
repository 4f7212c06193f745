"""Payments: one PAID relationship for each pair, with its payments as parallel arrays."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.intake.tables import Kind, blank_table
from riskgraph.moments import TIME
from riskgraph.store.connection import Database
from riskgraph.store.tables.base import Change, TableLayout
from riskgraph.store.tables.encoding import (
    BATCH_VALUES,
    from_arrays,
    pages,
    to_array,
    to_properties,
)
from riskgraph.store.tables.rows import Runs, batches, in_order, numbered, run_batches, stacked

# Each transaction locks and updates its parties anew, while a large one keeps the collector busy.
BATCH_PAIRS = 20_000
SPLICED_PAIRS = 2_500
BATCH_PAYMENTS = 1_000_000
PAGE_PAYERS = 1_000
# Arrays that a pair has only if one of its payments needs them: column, array, blank.
OPTIONAL: list[tuple[str, str, Any]] = [
    ("seconds", "seconds", 0),
    ("id", "ids", ""),
    ("origin", "origins", ""),
    ("currency", "currencies", ""),
    ("stated_amount", "stated_amounts", 0.0),
]


class PaymentLayout(TableLayout):
    def put(self, db: Database, change: Change) -> None:
        if change.first:
            self._create(db, change.new)
        else:
            self._splice(db, change)

    def read(self, db: Database, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        arrays = {column: array for column, array, _ in OPTIONAL if column in {*kinds, "seconds"}}
        found = pages(db, "store/read_payments", PAGE_PAYERS, names=list(arrays.values()))
        tables = [_payments(page, list(arrays), kinds) for page in found]
        return pd.concat([blank_table(kinds), *tables], ignore_index=True)

    def _parts(
        self, before: pd.DataFrame, after: pd.DataFrame, touched: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Only each pair's tail: its payments from the first day on which one changes."""
        cuts = self._cuts(touched)
        tails = (
            side[side["date"] >= cuts["cut"].min()].merge(cuts, on=self.unit)
            for side in (before, after)
        )
        old, new = (tail[tail["date"] >= tail["cut"]].drop(columns="cut") for tail in tails)
        return old, new

    def _cuts(self, payments: pd.DataFrame) -> pd.DataFrame:
        first = payments.groupby(self.unit)["date"].min()
        return first.dt.normalize().rename("cut").reset_index()

    def _create(self, db: Database, payments: pd.DataFrame) -> None:
        parts = run_batches(payments, self.unit, BATCH_PAYMENTS, BATCH_PAIRS)
        nodes = _nodes(db, numbered([payments[end] for end in self.unit])[0])

        def parameters(part: Runs) -> dict[str, Any]:
            batch, edges = part
            params = _parameters(batch.iloc[edges[:-1]], batch, edges)
            return params | {
                "nodes": [nodes[party] for party in params["parties"]],
                "optional": [array for array in params["optional"] if array["values"]],
            }

        db.write_batches(
            "store/create_payments", parts, parameters, "Writing payments", repeatable=False
        )

    def _splice(self, db: Database, change: Change) -> None:
        # A row for each pair, with its cut, leads that pair's payments, of which there may be none.
        cuts = self._cuts(stacked([change.old, change.new])).assign(place=0.0)
        rows = stacked([change.new.assign(place=1.0), cuts])
        rows = in_order(rows, [*self.unit, "place", "date"])
        parts = run_batches(rows, self.unit, BATCH_PAYMENTS, SPLICED_PAIRS)

        def parameters(part: Runs) -> dict[str, Any]:
            batch, edges = part
            pairs, payments = batch.iloc[edges[:-1]], batch[batch["place"] == 1]
            params = _parameters(pairs, payments, edges - np.arange(len(edges)))
            return params | {"cuts": to_properties(pairs["cut"])}

        db.write_batches("store/splice_payments", parts, parameters, "Writing payments")


def _nodes(db: Database, parties: pd.Index) -> dict[str, str]:
    """The element id of each party's node."""
    parts = batches(parties.to_frame(name="id"), BATCH_VALUES)
    found = (db.columns("store/find_parties", ids=part["id"].tolist())["nodes"] for part in parts)
    return dict(zip(parties.tolist(), chain.from_iterable(found), strict=True))


def _parameters(pairs: pd.DataFrame, payments: pd.DataFrame, edges: np.ndarray) -> dict[str, Any]:
    """Flat lists, in which parties and days are positions: each is looked up or encoded once."""
    ends, parties = pd.concat([pairs["payer"], pairs["payee"]]).factorize()
    midnights = payments["date"].dt.normalize()
    days, calendar = midnights.factorize()
    payments = payments.assign(seconds=(payments["date"] - midnights).to_numpy().view(np.int64))
    return {
        "parties": parties.tolist(),
        "payers": ends[: len(pairs)].tolist(),
        "payees": ends[len(pairs) :].tolist(),
        "edges": edges.tolist(),
        "calendar": calendar.date.tolist(),
        "days": days.tolist(),
        "amounts": to_array(payments["amount"]),
        "optional": [
            {"name": array, "blank": blank, "values": _unless_blank(payments.get(column), blank)}
            for column, array, blank in OPTIONAL
        ],
    }


def _unless_blank(column: pd.Series | None, blank: Any) -> list[Any] | None:
    if column is None or column.isna().all():
        return None
    filled = column.fillna(blank)
    return filled.tolist() if (filled != blank).any() else None


def _payments(page: dict[str, Any], optional: list[str], kinds: Mapping[str, Kind]) -> pd.DataFrame:
    sizes = np.array([len(amounts) for amounts in page["amounts"]], dtype=int)
    columns = {
        name: from_arrays(arrays, sizes, kinds.get(name, "number"))
        for name, arrays in zip(optional, page["optional"], strict=True)
    }
    seconds = from_arrays(page["days"], sizes, "number") * 86_400 + columns["seconds"].fillna(0)
    columns["date"] = seconds.to_numpy(np.int64).view(TIME)
    columns["amount"] = from_arrays(page["amounts"], sizes, "number")
    if "stated_amount" in columns:
        columns["stated_amount"] = columns["stated_amount"].replace(0.0, np.nan)
    for end in ("payer", "payee"):
        columns[end] = pd.array(page[end], dtype="str").repeat(sizes)
    return pd.DataFrame(columns)[list(kinds)]
