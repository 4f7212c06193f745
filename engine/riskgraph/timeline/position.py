"""The position: which loans are open on the book's date, and their exposure, arrears and status.

It is worked out here alone. Scores, stress tests, losses, groups and the graph all read it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.intake.settings import History, Loans, Settings
from riskgraph.keys import within
from riskgraph.moments import end_of
from riskgraph.progress import counted
from riskgraph.timeline.book import Book
from riskgraph.timeline.loan_status import LoanStatus
from riskgraph.timeline.tapes import arrears, lists_everyone, tapes

CURRENT, ARREARS, DEFAULT = STATUSES = ("current", "arrears", "default")
USUAL_LGD: float = Loans.model_fields["lgd"].default
# A list of arrears speaks only for the loans that it named within so long of its last entry.
ONE_EDITION = np.timedelta64(27, "D")


@dataclass(frozen=True)
class Position:
    """The open loans on a date, those in default included.

    Attributes
    ----------
    date
        The as-of date; `None` for a book without dates.
    loans
        `loan_id`, `borrower_id`, `status` (current, arrears or default), `exposure`,
        `days_past_due` (missing if no tape gives it), `default_date` (when the running default
        became known) and `lgd`. The index is that of the book's loans.
    defaults
        By loan id, the day on which its latest default began, even if it has since closed or cured.
    failed
        By borrower, the day on which its running default began, even if it has no open loan.
    exposure_notes, lgd_notes
        What had to be assumed, in sentences; `notes` has both.
    """

    date: pd.Timestamp | None
    loans: pd.DataFrame
    defaults: pd.Series
    failed: pd.Series
    exposure_notes: list[str]
    lgd_notes: list[str]

    @property
    def notes(self) -> list[str]:
        """Everything that had to be assumed."""
        return [*self.exposure_notes, *self.lgd_notes]

    @property
    def performing(self) -> pd.DataFrame:
        """The loans that are not in default: those that get a score."""
        return self.loans[self.loans["status"] != DEFAULT]

    @property
    def defaulted(self) -> pd.DataFrame:
        """The loans in default."""
        return self.loans[self.loans["status"] == DEFAULT]

    def totals(self) -> pd.DataFrame:
        """The number of `loans` and their `exposure`, for each status and in `total`."""
        sums = self.loans.groupby("status")["exposure"].agg(loans="size", exposure="sum")
        sums = sums.reindex(STATUSES, fill_value=0)
        sums.loc["total"] = sums.sum()
        return sums.astype({"loans": int, "exposure": float}).rename_axis(None)

    def borrowers(self) -> pd.DataFrame:
        """By borrower: its `loans`, their `exposure`, and the worst of their arrears and status."""
        ranked = self.loans.astype({"status": pd.CategoricalDtype(STATUSES, ordered=True)})
        sums = ranked.groupby("borrower_id").agg(
            loans=("loan_id", "size"),
            status=("status", "max"),
            exposure=("exposure", "sum"),
            days_past_due=("days_past_due", "max"),
            default_date=("default_date", "min"),
        )
        return sums.astype({"status": "str"})


def position_of(status: LoanStatus) -> Position:
    """The position on the date at which `status.book` is cut."""
    book, settings = status.book, status.settings
    spells = status.in_default(book.date).set_index("loan")["start"]
    bad = (book.loans["outcome"] == 1) | within(book.loans["id"], spells.index)
    is_open, notes = _open(status, bad)
    loans = book.loans[is_open]
    days = _days_past_due(book, settings, loans)
    exposure, of_exposure = _exposure(book, settings, loans)
    lgd, of_lgd = _lgd(book, settings, loans)
    columns = {
        "loan_id": loans["id"],
        "borrower_id": loans["borrower"],
        "status": np.select([bad[is_open], days > 0], [DEFAULT, ARREARS], CURRENT),
        "exposure": exposure,
        "days_past_due": days,
        "default_date": spells.dt.normalize().reindex(loans["id"]).to_numpy(),
        "lgd": lgd,
    }
    table = pd.DataFrame(columns).astype({"status": "str"})
    defaults = status.spells.groupby("loan")["start"].max().dt.normalize()
    failed = status.failed(book.date)
    return Position(book.date, table, defaults, failed, [*notes, *of_exposure], of_lgd)


def _open(status: LoanStatus, bad: pd.Series) -> tuple[pd.Series, list[str]]:
    """Which loans are open: by their closing date, or else by the tape, their outcome and term."""
    book, loans = status.book, status.book.loans
    running = status.on_book(book.date) & loans["outcome"].isna()
    if status.settings.loans.closed:
        return running | (bad & loans["closed"].isna()), []
    listed, dropped = _on_the_tape(book, status.settings)
    missing = int((running & dropped).sum())
    note = f"{counted(missing, 'loan', 'are')} no longer on the tape, and so counted as closed."
    still_owed = listed & (bad | loans["outcome"].isna())
    return (running & ~dropped) | still_owed, [note] if missing else []


def _on_the_tape(book: Book, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Which loans are in a tape's latest edition, and which others have dropped off one.

    A loan has dropped off when most of those last reported with it were reported together again.
    So neither a stray row nor loans that report on different days close anything.
    """
    ids = book.loans["id"]
    listed, dropped = np.zeros((2, len(ids)), dtype=bool)
    for table in _tables(book, settings):
        records = book.history[table.name]
        reports = _reports(book, settings, table)
        if not table.loan or not (lists_everyone(reports[0]) if reports else table.exposure):
            continue
        seen = pd.DataFrame({"loan": records["subject"].factorize()[0], "known": records["known"]})
        seen = seen.drop_duplicates().sort_values("known")
        seen["again"] = seen.groupby("loan")["known"].shift(-1)
        together = seen.groupby(["known", "again"]).size().groupby("known").max()
        followed = together.index[together > seen.groupby("known").size()[together.index] / 2]
        last = seen["known"][seen["again"].isna()]
        listed |= within(ids, records["subject"][last.index[last == last.max()]])
        dropped |= within(ids, records["subject"][last.index[last.isin(followed)]])
    return listed, dropped & ~listed


def _tables(book: Book, settings: Settings) -> list[History]:
    """The history tables that have records, those of loans before those of parties."""
    found = [table for table in settings.history if len(book.history.get(table.name, ()))]
    return sorted(found, key=lambda table: not table.loan)


def _reports(book: Book, settings: Settings, table: History) -> list[pd.DataFrame]:
    """The table's reports of arrears, if `[default]` reads any from it."""
    return tapes(book, settings.model_copy(update={"history": [table]}), bool(table.loan))


def _latest(book: Book, table: History, values: np.ndarray, loans: pd.DataFrame) -> pd.DataFrame:
    """For each loan, the newest `value` of it or of its borrower, with its `date` and `known`."""
    records = book.history[table.name][["subject", "date", "known"]].assign(value=values)
    subjects = loans["id" if table.loan else "borrower"]
    stated = records["value"].notna() & (records["date"] < end_of(book.date))
    records = records[stated & within(records["subject"], subjects)]
    newest = records.sort_values(["date", "known", "value"]).drop_duplicates("subject", keep="last")
    return newest.set_index("subject").reindex(subjects).set_axis(loans.index)


def _days_past_due(book: Book, settings: Settings, loans: pd.DataFrame) -> pd.Series:
    """The latest days past due; the worst, where several tapes give them."""
    worst = pd.Series(np.nan, loans.index)
    for table in _tables(book, settings):
        for reports in _reports(book, settings, table):
            assert settings.default is not None
            records = book.history[table.name]
            days = arrears(records, settings.default)[0]
            latest = _latest(book, table, days, loans)
            if not lists_everyone(reports) and not np.isnan(days).all():
                named = latest["known"] >= records["known"].max() - ONE_EDITION
                latest["value"] = latest["value"].where(named, 0)
            worst[:] = np.fmax(worst, latest["value"].clip(lower=0))
    return worst


def _exposure(book: Book, settings: Settings, loans: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """The latest balance on a tape, or else the loan's own exposure, or else the others' mean."""
    owed, notes = pd.Series(np.nan, loans.index), []
    tables = [table for table in _tables(book, settings) if table.exposure]
    for table in tables:
        latest = _latest(book, table, book.history[table.name]["exposure"].to_numpy(), loans)
        share = 1.0 if table.loan else _shares(loans, latest["date"])
        owed = owed.fillna(share * latest["value"].clip(lower=0))
    granted = loans["exposure"][owed.isna()].dropna()
    if tables and len(granted):
        notes.append(
            f"{counted(len(granted), 'open loan', 'have')} no balance on the tape, so "
            f"{settings.loans.exposure} is counted: {granted.sum():,.0f} in all."
        )
    owed = owed.fillna(granted)
    usual = owed.mean() if owed.notna().any() else 1.0
    if blank := int(owed.isna().sum()):
        notes.append(
            f"{counted(blank, 'open loan', 'have')} no exposure; each counts with {usual:,.6g}."
        )
    return owed.fillna(usual), notes


def _shares(loans: pd.DataFrame, totalled: pd.Series) -> pd.Series:
    """Each loan's share of its borrower's total: by the amounts granted, or else an equal one.

    A total does not include the loans that were opened after its date, `totalled`.
    """
    included = loans[~(loans["opened"].dt.normalize() > totalled)]
    borrower, granted = included["borrower"], included["exposure"]
    weight = granted.where((granted > 0).groupby(borrower).transform("all"), 1.0)
    return (weight / weight.groupby(borrower).transform("sum")).reindex(loans.index)


def _lgd(book: Book, settings: Settings, loans: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Each loan's lgd. A blank counts as the mean of the book's others, or else as the usual."""
    lgd = settings.loans.lgd
    if not isinstance(lgd, str):
        note = (
            f"An lgd of {lgd:g} is assumed for every loan; `lgd` under [loans] may name a column."
        )
        return pd.Series(float(lgd), loans.index), [note]
    others = book.loans["lgd"].dropna()
    usual = others.mean() if len(others) else USUAL_LGD
    blank = int(loans["lgd"].isna().sum())
    source = f"the mean of the {len(others):,} loans that have one" if len(others) else "as usual"
    note = f"{counted(blank, 'open loan', 'have')} no lgd; {usual:.6g} is assumed, {source}."
    return loans["lgd"].fillna(usual), [note] if blank else []
