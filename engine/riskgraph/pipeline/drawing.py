"""What drawings of the network need: parties' names and risk, and arrows that follow a failure."""

import re

import numpy as np
import pandas as pd

from riskgraph.features.protected import words
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.pipeline.network_tables import NetworkTables
from riskgraph.store.tables.rows import numbered
from riskgraph.timeline.book import Book

# An arrow is drawn if its chance, or its share of the target's risk, is at least this.
LEAST_DRAWN = 0.02
WHOSE = "borrower|business|client|company|counterparty|customer|firm|full|legal|party|trading"


def party_names(book: Book) -> pd.Series:
    """Each party's name, by id, from a column such as `name` or `company_name`.

    The parties file comes first. In the loans file a bare `name` may be the product's.
    """
    found = [pd.Series(index=pd.Index([], dtype="str"), dtype="str")]
    for table, key, pattern in (
        (book.parties, "id", f"(({WHOSE}) ?)*name"),
        (book.loans, "borrower", f"(({WHOSE}) ?)+name"),
    ):
        for column in table.select_dtypes("str").columns:
            if re.fullmatch(pattern, words(column.removeprefix(ATTRIBUTE))):
                found.append(table.set_index(key)[column].dropna())
    names = pd.concat(found)
    return names[~names.index.duplicated()].rename("name")


def drawn_parties(network: NetworkTables) -> pd.DataFrame:
    """The parties with their `counterparty_pd`. One that has failed has no `contagion`."""
    risks = network.blame.drop_duplicates("counterparty").set_index("counterparty")
    parties = network.parties.join(risks["counterparty_pd"])
    parties.loc[risks.index[risks["in_default"]], "contagion"] = np.nan
    return parties


def arrows_of(ties: pd.DataFrame, blame: pd.DataFrame) -> pd.DataFrame:
    """A row for each `source` whose failure endangers a `target`, whichever way their ties run.

    `chance` is that of any of their ties passing on a failure today, `share` the source's share of
    the target's risk, and `relation` what the source is to the target, by their strongest tie.
    """
    named = [ties["source"], ties["target"], blame["counterparty"], blame["party"]]
    ids, (source, target, counterparty, party) = numbered(named)
    roles = [ties["kind"].mask(ties["payment"], role) for role in ("customer", "supplier")]
    relations, sorts = numbered(roles)
    edges = pd.DataFrame(
        {
            "pair": np.r_[source, target] * np.int64(len(ids)) + np.r_[target, source],
            "chance": np.r_[ties["probability"], ties["reverse_probability"]],
            "relation": np.concatenate(sorts),
        }
    )
    edges = edges[edges["chance"] > 0].sort_values(["chance", "relation"])
    pairs = edges.assign(spared=1 - edges["chance"]).groupby("pair")
    arrows = pairs.agg(relation=("relation", "last"), spared=("spared", "prod"))
    shares = blame["share"].groupby(counterparty * np.int64(len(ids)) + party).sum()
    arrows["share"] = shares.reindex(arrows.index, fill_value=0.0)
    arrows["chance"] = 1 - arrows.pop("spared")
    arrows = arrows[np.fmax(arrows["chance"], arrows["share"]) >= LEAST_DRAWN].round(3)
    source, target = np.divmod(arrows.index, max(len(ids), 1))
    ends = {"source": ids[source], "target": ids[target]}
    return arrows.assign(**ends, relation=relations[arrows["relation"]]).reset_index(drop=True)
