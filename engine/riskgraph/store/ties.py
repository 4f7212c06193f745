"""The stored payments and links, as the records from which ties are summed."""

import json
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from riskgraph.files import replacing
from riskgraph.store.cache import StoredTables
from riskgraph.store.tables.links import in_force
from riskgraph.store.tables.rows import in_order, numbered, run_edges, stacked
from riskgraph.timeline.ties import TieRecords

ARRAYS = ("payer", "payee", "starts", "days", "amounts")


def read_ties(stored: StoredTables) -> TieRecords:
    """The records of the payments and of every table of links. They are sorted once for a load."""
    # The bare key names no table, and so gives the columns to a book without links.
    links = stacked([stored[key] for key in ["links", *stored.tie_keys] if key != "payments"])
    damaged = (OSError, ValueError, KeyError, EOFError, BadZipFile, RuntimeError)
    with suppress(*damaged), stored.pairs_path.open("rb") as file, np.load(file) as saved:
        parties = pd.Index(json.loads(saved["parties"].tobytes()), dtype="str")
        arrays = {name: saved[name] for name in ARRAYS}
        return TieRecords(parties, **arrays, links=_link_records(links, parties))
    records = tie_records(stored["payments"], links)
    with suppress(OSError), replacing(stored.pairs_path) as draft:
        ids = np.frombuffer(json.dumps(records.parties.tolist()).encode(), np.uint8)
        np.savez(draft, parties=ids, **{name: getattr(records, name) for name in ARRAYS})
    return records


def tie_records(payments: pd.DataFrame, links: pd.DataFrame) -> TieRecords:
    """The same records whatever the order of rows, so that sums agree to their last digit."""
    ends = [payments["payer"], payments["payee"], links["source"], links["target"]]
    parties, (payer, payee, *_) = numbered(ends)
    paid = payments[["date", "amount"]].assign(payer=payer, payee=payee)
    paid = in_order(paid[payer != payee], ["payer", "payee", "date"])
    starts = run_edges(paid, ["payer", "payee"])
    return TieRecords(
        parties,
        payer=paid["payer"].to_numpy()[starts[:-1]].astype(np.int64),
        payee=paid["payee"].to_numpy()[starts[:-1]].astype(np.int64),
        starts=starts,
        days=paid["date"].to_numpy().astype("datetime64[D]").astype(np.int32),
        amounts=paid["amount"].to_numpy(copy=True),
        links=_link_records(links, parties),
    )


def _link_records(links: pd.DataFrame, parties: pd.Index) -> pd.DataFrame:
    source, target = (parties.get_indexer(links[end]) for end in ("source", "target"))
    linked = links[["kind", "weight"]].assign(source=source, target=target, **in_force(links))
    return linked[source != target]
