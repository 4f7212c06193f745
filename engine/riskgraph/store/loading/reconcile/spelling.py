"""Ids that differ only in case, spaces or lost zeros are one, and so are categories in any case."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from riskgraph.intake.sources import TableSource
from riskgraph.intake.spellings import loosely
from riskgraph.intake.tables import ATTRIBUTE, kind_of
from riskgraph.keys import within
from riskgraph.store.loading.draft import Draft
from riskgraph.store.loading.reconcile.exports import Export
from riskgraph.store.loading.reconcile.findings import Findings, rows_of
from riskgraph.store.tables.rows import by_column

PARTY_COLUMNS = ("borrower", "payer", "payee", "party", "counterparty", "source", "target")
# The tables that list each id once, and so show that two similar ids are two things.
LISTS = {"loans": "loan", "parties": "party", "regions": "region"}
ENDS = {"payments": ("payer", "payee"), "links": ("source", "target")}


def id_columns(source: TableSource) -> dict[str, list[str]]:
    """A table's columns of ids, by what they name: a party, a loan or a region."""
    roles = source.plan.roles
    columns = {"party": [name for name in PARTY_COLUMNS if name in roles]}
    if "subject" in roles:
        columns["loan" if getattr(source.settings, "loan", None) else "party"] = ["subject"]
    if source.table in LISTS and "id" in roles:
        columns[LISTS[source.table]] = ["id"]
    if source.table == "loans" and "borrower" not in roles and "id" in roles:
        columns["party"] = ["borrower"]
    return {kind: names for kind, names in columns.items() if names}


@dataclass
class Speller:
    """Spells what arrives as the book does. The first spelling that the book met stands.

    Attributes:
        region: The column of loans or parties that holds the ids of regions.
    """

    draft: Draft
    sources: dict[str, TableSource]
    region: str | None
    findings: Findings

    def respell(self, source: TableSource, stored: pd.DataFrame, exports: list[Export]) -> None:
        exports = [export for export in exports if len(export.rows)]
        if not exports:
            return
        for kind, names in id_columns(source).items():
            self._ids(source, kind, names, exports)
        for name in dict.fromkeys(name for export in exports for name in export.rows):
            having = [export for export in exports if name in export.rows]
            is_category = name.startswith(ATTRIBUTE) or name in ("kind", "benchmark")
            if is_category and kind_of(having[0].rows[name]) == "text":
                self._categories(name, stored, having)

    def _in_book(self, kind: str) -> Iterator[pd.Series]:
        """The ids of one kind, from the tables that are quickest to look in."""
        if kind == "party":
            yield self.draft.stored["nodes"]["id"]
        for key, source in self.sources.items():
            # The nodes name every party of the stored payments.
            if key in self.draft.revised or key != "payments":
                for name in id_columns(source).get(kind, []):
                    yield self.draft[key][name].dropna().drop_duplicates()

    def _ids(self, source: TableSource, kind: str, names: list[str], exports: list[Export]) -> None:
        columns = [export.rows[name] for export in exports for name in names]
        given = pd.concat(map(pd.Series, by_column(pd.Series.unique, columns)), ignore_index=True)
        new, known = given.dropna().drop_duplicates(), [given[:0]]
        for ids in self._in_book(kind):
            if (new := new[~within(new, ids)]).empty:
                return
            known.append(ids)
        every = pd.concat([pd.concat(known).drop_duplicates(), new], ignore_index=True)
        keys = loosely(every)
        alike = keys.duplicated(keep=False)
        is_new = pd.Series(every.index >= len(every) - len(new))
        alike &= within(keys, keys[is_new & alike])
        if not alike.any():
            return
        ids = pd.DataFrame({"id": every, "key": keys, "new": is_new})[alike]
        ids["apart"] = self._listed_apart(source, names, exports, ids["id"])
        standing = ids[~ids["new"] | ids["apart"] | ~ids["key"].duplicated()]
        others = ids.drop(index=standing.index)
        rivals = standing.groupby("key")["id"]
        clear = others["key"].map(rivals.size()) == 1
        self._doubt(exports, names, others[~clear], standing)
        spelling = others["key"][clear].map(rivals.first()).set_axis(others["id"][clear])
        for export in exports:
            self._replace(export, names, spelling)
            _drop_own(source.table, export)

    def _listed_apart(
        self, source: TableSource, names: list[str], exports: list[Export], ids: pd.Series
    ) -> pd.Series:
        """Which ids a list of loans or parties has beside their lookalike."""
        apart = pd.Series(False, ids.index)
        for export in exports if source.table in LISTS else []:
            listed = ids[within(ids, export.rows[names[0]])]
            keys = loosely(listed)
            twins = keys.duplicated(keep=False)
            if names == ["borrower"] and "borrower" in source.plan.roles:
                # One borrower may be typed in two ways, but a column loses its zeros as a whole.
                zeros = listed.str.len() - listed.str.lstrip("0").str.len()
                twins &= zeros.groupby(keys).transform("nunique") > 1
            apart[listed.index[twins]] = True
        return apart

    def _doubt(
        self, exports: list[Export], names: list[str], unclear: pd.DataFrame, standing: pd.DataFrame
    ) -> None:
        for export in exports if len(unclear) else []:
            for name in names:
                found = export.rows[name][within(export.rows[name], unclear["id"])]
                if len(found):
                    rivals = standing["id"][standing["key"] == loosely(found[:1]).iloc[0]]
                    self.findings.doubt(
                        f"{rows_of(export.name, found.index)}: the id {found.iloc[0]!r} could be "
                        + " or ".join(map(repr, rivals)),
                        "spell it in full",
                        "it is neither",
                    )

    def _categories(self, name: str, stored: pd.DataFrame, exports: list[Export]) -> None:
        given = pd.concat([export.rows[name] for export in exports])
        counts = given.value_counts(sort=False)
        known = [stored[name]] if name in stored and kind_of(stored[name]) == "text" else []
        if name.removeprefix(ATTRIBUTE) == self.region:
            known.insert(0, self.draft["regions"]["id"])
        spellings = pd.concat([*known, given[:0]]).dropna().drop_duplicates()
        counts = counts[~within(counts.index, spellings)]
        if counts.empty or pd.concat([spellings, counts.index.to_series()]).str.lower().is_unique:
            return
        new = counts.sort_index().sort_values(ascending=False, kind="stable").index.to_series()
        every = pd.concat([spellings, new], ignore_index=True)
        usual = every.groupby(every.str.lower()).transform("first").set_axis(every)[-len(new) :]
        for export in exports:
            self._replace(export, [name], usual[usual != usual.index])

    def _replace(self, export: Export, names: list[str], spelling: pd.Series) -> None:
        for name in names:
            column = export.rows[name]
            if (wrong := within(column, spelling.index)).any():
                right = column[wrong].map(spelling)
                export.rows = export.rows.assign(**{name: column.mask(wrong, right)})
                self.findings.note(
                    f"{rows_of(export.name, right.index)}: {name.removeprefix(ATTRIBUTE)} is "
                    f"respelled, such as {right.iloc[0]!r} for {column[wrong].iloc[0]!r}."
                )


def _drop_own(sort: str, export: Export) -> None:
    """Leave out what respelling has shown to be a payment or link to oneself."""
    rows = export.rows
    if sort in ENDS:
        export.rows = rows[rows[ENDS[sort][0]] != rows[ENDS[sort][1]]]
    elif sort == "transactions":
        others = rows["counterparty"]
        export.rows = rows.assign(counterparty=others.mask(others == rows["party"]))
