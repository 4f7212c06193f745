"""The stored payments and links, as the records from which ties are summed."""

import numpy as np
import pandas as pd

from riskgraph.store.cache import StoredTables
from riskgraph.store.catalog import sort_of
from riskgraph.store.tables.links import in_force
from riskgraph.store.tables.rows import in_order, run_edges, stacked
from riskgraph.timeline.ties import TieRecords


def read_ties(stored: StoredTables) -> TieRecords:
    """The records of the payments and of every table of links."""
    # The bare key names no table, and so gives the columns to a book without links.
    keys = ["links", *(key for key in stored.catalog.tables if sort_of(key) == "links")]
    return tie_records(stored["payments"], stacked([stored[key] for key in keys]))


def tie_records(payments: pd.DataFrame, links: pd.DataFrame) -> TieRecords:
    """The same records whatever the order of rows, so that sums agree to their last digit."""
    ends = [payments["payer"], payments["payee"], links["source"], links["target"]]
    factors = [end.factorize() for end in ends]
    parties = pd.Index([], dtype="str").append([ids for _, ids in factors]).unique().sort_values()
    payer, payee, source, target = (parties.get_indexer(ids)[codes] for codes, ids in factors)
    paid = payments[["date", "amount"]].assign(payer=payer, payee=payee)
    paid = in_order(paid[payer != payee], ["payer", "payee", "date"])
    starts = run_edges(paid, ["payer", "payee"])
    linked = links[["kind", "weight"]].assign(source=source, target=target, **in_force(links))
    return TieRecords(
        parties,
        payer=paid["payer"].to_numpy()[starts[:-1]],
        payee=paid["payee"].to_numpy()[starts[:-1]],
        starts=starts,
        days=paid["date"].to_numpy().astype("datetime64[D]").astype(np.int32),
        amounts=paid["amount"].to_numpy(),
        links=linked[source != target],
    )
