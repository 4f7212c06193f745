"""Groups of connected clients: parties joined by control, guarantees or economic dependence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.keys import within
from riskgraph.network.communities.leiden import hubs
from riskgraph.network.projection import projected
from riskgraph.network.structure import Network
from riskgraph.progress import counted
from riskgraph.store.connection import Database
from riskgraph.timeline.position import ARREARS, DEFAULT, Position

# A holding of half or more is control, and a payer of half or more is depended on. The margin is
# for sums that miss one half in their last digit.
HALF = 0.5 - 1e-9
HOLDING = r"(?:^|[^a-z])own|sharehold|holding|equity|stake|invest"
# Why a link joins, by the words in its kind. The first that fits counts.
REASONS = {
    "guarantee": r"guarant|garant|suret|co.?sign|co.?borrow|co.?debt",
    "control": rf"{HOLDING}|control|parent|subsidiar|affiliat|director",
    "connection": r"^links?$|group|connected|related",
}
TIES_IN_A_ROW = 20


@dataclass(frozen=True)
class Groups:
    """The groups that have an open loan. Each is named after its largest borrower.

    Attributes
    ----------
    members
        Each party's group, by its id. Parties that do not borrow are among them.
    ties
        What joins each `group`: `source`, `target`, the `reason`, the `share` that is held or paid,
        and `why` in words.
    notes
        The links that were not taken to join anyone.
    """

    position: Position
    members: pd.Series
    ties: pd.DataFrame
    notes: list[str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each group, the largest exposure first."""
        loans, borrowers = self.position.loans, _largest_first(self.position)
        owed = {name: loans["exposure"] * (loans["status"] == name) for name in (ARREARS, DEFAULT)}
        amounts = pd.DataFrame({"loans": 1, "exposure": loans["exposure"]} | owed)
        sums = amounts.groupby(self.members[loans["borrower_id"]].array).sum()
        of_borrowers, total = self.members[borrowers], sums["exposure"].sum()
        columns = {
            "members": _listed(of_borrowers, borrowers),
            "exposure": sums["exposure"],
            "share_of_book": sums["exposure"] / (total or np.nan),
            "borrowers": of_borrowers.value_counts(),
            "parties": self.members.value_counts(),
            "loans": sums["loans"],
            "exposure_in_arrears": sums[ARREARS],
            "exposure_in_default": sums[DEFAULT],
            "ties": self._ties_in_words(),
        }
        table = pd.DataFrame(columns, sums.index).rename_axis("group").reset_index()
        return table.sort_values("exposure", ascending=False, kind="stable", ignore_index=True)

    def _ties_in_words(self) -> pd.Series:
        """Each group's first ties. All of a large group's would not fit a spreadsheet's cell."""
        by_group = self.ties.groupby("group")
        first = by_group.head(TIES_IN_A_ROW)
        words = _listed(first["group"], first["why"])
        more = (by_group.size() - TIES_IN_A_ROW).reindex(words.index)
        return words.mask(more > 0, words + "; and " + more.astype("str") + " more")


def find_groups(network: Network, position: Position, kinds: list[str] | None = None) -> Groups:
    """The groups on the position's date. `kinds` names the links that join, if words cannot."""
    ids, measured = network.ties(position.date)
    links, notes = _joining_links(measured[~measured["payment"]], kinds)
    borrowers = _largest_first(position)
    ties = pd.concat([links, _dependence(measured, len(ids))], ignore_index=True)
    ties = _without_dead_ends(ties, within(ids, borrowers))
    component = pd.Series(_components(network.db, ties, len(ids)), ids)
    largest = component[borrowers].drop_duplicates()
    members = component.map(pd.Series(largest.index, largest.to_numpy())).dropna().astype("str")
    ties = ties.assign(source=ids[ties["source"]], target=ids[ties["target"]])
    ties.insert(0, "group", members.reindex(ties["source"]).array)
    ties = ties.dropna(subset="group").sort_values("group", kind="stable", ignore_index=True)
    return Groups(position, members, ties.assign(why=_why(ties)).drop(columns="kind"), notes)


def _joining_links(links: pd.DataFrame, kinds: list[str] | None) -> tuple[pd.DataFrame, list[str]]:
    """The links of control and guarantee, and notes on the others."""
    weights = links.groupby(["source", "target", "kind"])["weight"]
    links = weights.sum(min_count=1).reset_index()
    kind = links["kind"].str.lower()
    fits = [kind.str.contains(words) for words in REASONS.values()]
    reason = pd.Series(np.select(fits, list(REASONS), "connection"), dtype="str")
    known = np.any(fits, axis=0) if kinds is None else kind.isin(map(str.lower, kinds))
    # A holding's weight is a share or a percentage. An amount of money says nothing of control.
    most = pd.Series(weights.max().to_numpy()).groupby(kind).transform("max")
    whole = np.select([most <= 1, most <= 100], [1, 100], np.nan)
    share = (links["weight"] / whole).where(kind.str.contains(HOLDING) & (reason == "control"))
    minor, notes = known & (share < HALF), []
    if minor.any():
        notes.append(f"{counted(minor.sum(), 'holding', 'are')} under half, which joins no one.")
    if len(others := links["kind"][~known].value_counts()):
        listed = ", ".join(f"{name} ({count:,})" for name, count in others.head(8).items())
        notes.append(f"These kinds of link join no one: {listed}. [groups] links sets which do.")
    links = links.drop(columns="weight").assign(reason=reason, share=share)
    return links[known & ~minor], notes


def _dependence(ties: pd.DataFrame, parties: int) -> pd.DataFrame:
    """The payers that give a party half or more of its inflow, but for hubs."""
    main = ties["payment"] & (ties["inflow_share"] >= HALF) & ~hubs(ties, parties)[ties["source"]]
    found = ties.loc[main, ["source", "target", "kind"]]
    return found.assign(reason="dependence", share=ties["inflow_share"][main].round(9))


def _without_dead_ends(ties: pd.DataFrame, borrows: np.ndarray) -> pd.DataFrame:
    """Leave out those, such as employees, who only depend on a member and do not borrow."""
    degree = np.bincount(np.r_[ties["source"], ties["target"]], minlength=len(borrows))
    return ties[(ties["reason"] != "dependence") | (borrows | (degree > 1))[ties["target"]]]


def _components(db: Database, ties: pd.DataFrame, parties: int) -> np.ndarray:
    """A number for each party, which it shares with all those that the ties join it to."""
    alone = -1 - np.arange(parties)
    if ties.empty:
        return alone
    edges = ties[["source", "target"]].assign(weight=1.0)
    with projected(db, "network/project_edges", edges, parties) as graph:
        found = graph.compute("wcc", absent=-1)
    return np.where(found < 0, alone, found)


def _why(ties: pd.DataFrame) -> pd.Series:
    source, target, reason = ties["source"], ties["target"], ties["reason"].astype("str")
    percent = (100 * ties["share"]).round().astype("Int64").astype("str") + "%"
    link = source + " -> " + target + " (" + ties["kind"] + (", " + percent).fillna("") + ")"
    payer = source + " pays " + percent + " of the inflow of " + target
    return reason + ": " + payer.where(reason == "dependence", link)


def _largest_first(position: Position) -> pd.Index:
    owed = position.loans.groupby("borrower_id")["exposure"].sum()
    return owed.sort_values(ascending=False, kind="stable").index


def _listed(groups: pd.Series, texts: pd.Series | pd.Index) -> pd.Series:
    """Each group's texts, joined in their order."""
    rows = pa.table({"group": pa.array(groups, pa.string()), "text": pa.array(texts, pa.string())})
    lists = rows.group_by("group", use_threads=False).aggregate([("text", "list")])
    joined = pc.binary_join(lists["text_list"], "; ")
    return pd.Series(joined, pd.Index(lists["group"], dtype="str"), dtype="str")
