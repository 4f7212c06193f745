"""What the loan tapes named by `[default]` report: arrears, and which loans are listed when."""

import numpy as np
import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import Default, Settings
from riskgraph.intake.tables import ATTRIBUTE, kind_of
from riskgraph.keys import within
from riskgraph.moments import TIME, known_at
from riskgraph.timeline.asof import maturity
from riskgraph.timeline.book import Book

# A loan has left the book once the tape has gone on for this long without it.
OFF_THE_TAPE = np.timedelta64(65, "D")
# A loan may join the tape only with its first instalment, at the end of the second month on.
JOINING = np.timedelta64(93, "D")
FLAGS = dict.fromkeys(["1", "y", "yes", "t", "true"], 1.0)
FLAGS |= dict.fromkeys(["0", "n", "no", "f", "false"], 0.0)


def tapes(book: Book, settings: Settings, of_loans: bool) -> list[pd.DataFrame]:
    """The reports of each history table, of loans or of parties, that `[default]` reads."""
    if (rule := settings.default) is None:
        return []
    names = [table.name for table in settings.history if bool(table.loan) == of_loans]
    found = [_tape(book.history[name], rule) for name in names if name in book.history]
    return [reports for reports in found if reports["stated"].any()]


def _tape(records: pd.DataFrame, rule: Default) -> pd.DataFrame:
    days, flag = arrears(records, rule)
    bad = (days > rule.threshold) | (flag == 1)
    reports = reports_of(records["subject"], records["date"], records["known"], bad)
    return reports.assign(stated=~(np.isnan(days) & np.isnan(flag)), late=(days > 0) | bad)


def reports_of(
    subject: pd.Series, date: pd.Series, known: pd.Series, bad: np.ndarray | bool
) -> pd.DataFrame:
    """Build a table of reports, each stating whether its subject was in default on a date."""
    table = pd.DataFrame({"subject": subject, "date": date, "known": known_at(known), "bad": bad})
    return table.assign(stated=True, late=bad)


def lists_everyone(reports: pd.DataFrame) -> bool:
    """Whether a tape also lists loans that are up to date, rather than only those in arrears."""
    return bool(reports["late"].mean() < 0.5)


def ended(book: Book, settings: Settings) -> pd.Series:
    """When each loan ends, judged from the past alone: at `closed` if the book has that column.

    Otherwise it ends when it drops off the tape or, if it has not been on one, at maturity.
    """
    loans = book.loans
    if settings.loans.closed:
        return loans["closed"]
    due, found = maturity(loans, settings), tapes(book, settings, of_loans=True)
    if not found or not lists_everyone(found[0]):
        return due
    editions = _editions(found[0])
    stays = _stays(found[0], editions, loans["id"]).reindex(loans["id"]).set_axis(loans.index)
    expected = loans["opened"].fillna(editions[0]).clip(lower=editions[0])
    due = due.fillna(_missed(editions, expected))
    return stays["left"].where(stays["joined"].notna() & ~(known_at(due) < stays["joined"]), due)


def resolved(book: Book, settings: Settings) -> pd.Series:
    """When each loan ended. Unlike in `ended`, a loan without an outcome runs on past its term."""
    loans = book.loans
    if settings.loans.outcome is None:
        return ended(book, settings)
    return loans["closed"].fillna(maturity(loans, settings).where(loans["outcome"].notna()))


def comebacks(book: Book, settings: Settings, ends: pd.Series) -> pd.DataFrame:
    """Tape rows of loans that had seemed to end: each `loan` is open from `known` until `left`."""
    roles = settings.loans
    found = [] if roles.closed or roles.outcome else tapes(book, settings, of_loans=True)
    if not found:
        return pd.DataFrame({"loan": [], "known": [], "left": []}, dtype=TIME)
    reports = found[0]
    end = known_at(ends).set_axis(book.loans["id"]).reindex(reports["subject"]).to_numpy()
    back = reports[reports["known"] > end]
    left = _missed(_editions(reports), back["known"])
    return pd.DataFrame({"loan": back["subject"], "known": back["known"], "left": left})


def _editions(reports: pd.DataFrame) -> np.ndarray:
    """List the times at which the tape's editions became known, in order, followed by NaT."""
    return np.append(np.sort(reports["known"].unique()), np.datetime64("NaT"))


def _stays(reports: pd.DataFrame, editions: np.ndarray, loans: pd.Series) -> pd.DataFrame:
    """When each of `loans` first joined the tape, and first left it."""
    reports = reports[within(reports["subject"], loans)].sort_values("known")
    missed = _missed(editions, reports["known"])
    left = missed.mask(reports.groupby("subject")["known"].shift(-1) <= missed)
    stays = pd.DataFrame({"joined": reports["known"], "left": left})
    return stays.groupby(reports["subject"]).min()


def _missed(editions: np.ndarray, seen: pd.Series) -> pd.Series:
    """Find the edition by which a loan last listed at `seen` counts as having left the book."""
    return pd.Series(editions[np.searchsorted(editions[:-1], seen + OFF_THE_TAPE)], seen.index)


def watched(book: Book, settings: Settings, rows: pd.DataFrame, until: pd.Series) -> pd.Series:
    """Mark the rows whose default between their `moment` and `until` would show on a tape."""
    # An opening may precede the first edition by the month that the edition reports on.
    lead = np.timedelta64(0 if settings.model.scoring == "monitoring" else 31, "D")
    brief = rows["closed"].fillna(maturity(rows, settings)) < rows["opened"] + OFF_THE_TAPE
    seen = pd.Series(False, rows.index)
    for of_loans, subject in ((True, "id"), (False, "borrower")):
        for reports in tapes(book, settings, of_loans):
            if not lists_everyone(reports):
                seen |= rows["moment"] >= reports["date"].min() - lead - OFF_THE_TAPE
                continue
            early = known_at(reports["date"]).min() - rows["moment"]
            listed = _listed(rows, subject, reports) & (early <= (JOINING if lead else lead))
            lasts = until <= reports["known"].max() + OFF_THE_TAPE
            seen |= lasts & (listed | (brief & (early <= lead)))
    return seen


def _listed(rows: pd.DataFrame, subject: str, reports: pd.DataFrame) -> pd.Series:
    """Mark the rows that a tape lists in time. A loan that joins later has joined by surviving."""
    dates = np.append(np.sort(reports["date"].unique()), np.datetime64("NaT"))
    due = dates[np.searchsorted(dates[:-1], rows["moment"] + JOINING)]
    joined = reports.groupby("subject")["date"].min().reindex(rows[subject]).set_axis(rows.index)
    return joined.notna() & ~(joined > due)


def arrears(records: pd.DataFrame, rule: Default) -> tuple[np.ndarray, np.ndarray]:
    """The days past due and the default flag (1 or 0) of history rows; missing where not given."""
    absent = pd.Series(np.nan, index=records.index)
    days, flag = (
        records.get(ATTRIBUTE + name, absent) if name else absent
        for name in (rule.past_due, rule.flag)
    )
    if kind_of(days) != "number" and days.notna().any():
        key = "months_past_due" if rule.months_past_due else "days_past_due"
        raise InputError(f"[default] {key} names {rule.past_due!r}, which must hold numbers.")
    late = days.to_numpy(dtype=float)
    if rule.months_past_due:  # three instalments behind is more than 90 days
        late = np.where(late > 0, 30 * late + 1, late.clip(0))
    return late, _flags(flag, rule).to_numpy(dtype=float)


def _flags(flag: pd.Series, rule: Default) -> pd.Series:
    if kind_of(flag) == "number":
        return (flag > 0).astype(float).where(flag.notna())
    meanings = {text: FLAGS.get(str(text).strip().casefold()) for text in flag.dropna().unique()}
    for text, meaning in meanings.items():
        if meaning is None:
            raise InputError(
                f"[default] flag names {rule.flag!r}, which holds {text!r}; a flag must be "
                "1 or 0, yes or no, or true or false."
            )
    return flag.map(meanings)
