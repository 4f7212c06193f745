"""The stage as a whole: every table in turn, and then what only the whole book can show."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from riskgraph.intake.currency import convert, refuse_mixed_tables
from riskgraph.intake.settings import Settings
from riskgraph.intake.sources import TableSource, sources
from riskgraph.keys import within
from riskgraph.store.catalog import name_of, table_key, timestamp
from riskgraph.store.loading.draft import STATED, Draft
from riskgraph.store.loading.reconcile.dates import doubt_far_dates, doubt_old_export_date
from riskgraph.store.loading.reconcile.exports import Export
from riskgraph.store.loading.reconcile.findings import Findings
from riskgraph.store.loading.reconcile.spelling import Speller
from riskgraph.store.loading.reconcile.table import TableLoad
from riskgraph.store.tables import layout_of
from riskgraph.store.tables.rows import differs

# The other tables need the day's exchange rates, and take their spelling of ids from these lists.
FIRST = ("series", "regions", "parties", "loans")


@dataclass
class Reconciler:
    """Reads what is new in each configured table into a draft of the book.

    Attributes:
        skipped: The files that bring nothing, since the book has them as they are.
    """

    draft: Draft
    folder: Path
    settings: Settings
    prune: bool
    findings: Findings = field(default_factory=Findings)
    skipped: list[str] = field(default_factory=list)

    def reconcile(self, accept: bool) -> None:
        """Complete the draft, or raise InputError. `accept` lets doubtful rows through."""
        keyed = {table_key(source.table, source.name): source for source in sources(self.settings)}
        regions = self.settings.regions
        region = (regions.column or regions.id) if regions else None
        speller = Speller(self.draft, keyed, region, self.findings)
        order = [key for key in FIRST if key in keyed] + [key for key in keyed if key not in FIRST]
        read = {key: self._revise(key, keyed[key], speller) for key in order}
        self._settle_unconfigured()
        if self.draft.revised and not (self.settings.series and self.settings.series.base):
            priced = [key for key, source in keyed.items() if "currency" in source.plan.roles]
            refuse_mixed_tables({name_of(key): self.draft[key] for key in priced})
        read = {key: exports for key, exports in read.items() if exports}
        if exported := timestamp(self.settings.model.exported):
            doubt_old_export_date(self.draft, read, exported, self.findings)
        if read:
            doubt_far_dates(self.draft, read, self.findings)
        self.findings.settle(accept)
        self.draft.complete(exported)

    def _revise(self, key: str, source: TableSource, speller: Speller) -> list[Export]:
        """Put a table into the draft, and return its fresh exports."""
        # Tried file by file, so that a missing rate is told with its file and row.
        check = partial(
            convert, source.plan.roles, series=self.draft["series"], settings=self.settings
        )
        load = TableLoad(
            key, source, self.draft, self.folder, self.prune, speller, self.findings, check
        )
        table = load.revised()
        self.skipped += [export.name for export in load.present if not export.fresh]
        if source.base:
            table = self._converted(source, self.draft.as_filed(key) if table is None else table)
        if table is not None:
            self.draft.revised[key] = table
            if getattr(source.settings, "loan", None):
                self._note_unknown_loans(source, table["subject"])
        return [export for export in load.present if export.fresh]

    def _converted(self, source: TableSource, table: pd.DataFrame) -> pd.DataFrame:
        """In the base currency, with the amounts as stated beside those that differ.

        Rows are known by what was stated, so a corrected rate cannot make them new ones.
        """
        converted = convert(source.plan.roles, table, self.draft["series"], self.settings)
        for name in table.select_dtypes("number"):
            if (foreign := differs(table[name], converted[name])).any():
                converted[STATED + name] = table[name].where(foreign)
        return converted

    def _note_unknown_loans(self, source: TableSource, subjects: pd.Series) -> None:
        subjects = subjects.drop_duplicates()
        unknown = subjects[~within(subjects, self.draft["loans"]["id"])]
        if len(unknown):
            self.findings.note(
                f"{source.name}: {len(unknown):,} of its {len(subjects):,} loans, such as "
                f"{unknown.min()!r}, are not in the book; their rows count once they are."
            )

    def _settle_unconfigured(self) -> None:
        """Keep the stored tables that the settings no longer name, unless pruning."""
        for key, entry in self.draft.stored.catalog.sources.items():
            if key not in self.draft.sources and self.prune:
                self.draft.revised[key] = layout_of(key).blank()
            elif key not in self.draft.sources:
                self.draft.sources[key] = entry
                self.findings.note(
                    f"The table {name_of(key)} is no longer in riskgraph.toml but stays in the "
                    "book; `riskgraph load --prune` removes it."
                )
