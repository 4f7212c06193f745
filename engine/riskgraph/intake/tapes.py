"""A loans file that is a tape, with a row for each loan and month: how it is told, and read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from riskgraph.errors import InputError
from riskgraph.intake.parsing.cells import Column, Sheet, folded, matches
from riskgraph.intake.parsing.conventions import Conventions
from riskgraph.intake.parsing.dates import read_times
from riskgraph.intake.parsing.kinds import infer_kind
from riskgraph.intake.parsing.labels import surely_distinct
from riskgraph.intake.parsing.numbers import read_numbers

# Patterns match a column's whole name, in lower case and without spaces or punctuation.
ID = "(id|identifier|no|nr|num|number|code|key|ref|reference)"
LOAN = (
    f".*(loan|contract|facility|application|agreement|exposure|mortgage)(seq|sequence)?{ID}"
    "|(id)?(loan|contract|facility)"
)
HOLDER = "(borrower|customer|client|cust|firm|company|obligor|debtor|party|member|account|acct)"
PARTY = f"(original|new)?{HOLDER}{ID}?|id{HOLDER}|user(name|id)"
PERIOD = (
    ".*(period|date|asof|snapshot|report|cutoff|cycle|yyyymm).*|.*(month|time|quarter|year|dt)"
    "|t|step|ym|mob|months(onbook|balance)|loanage"
)
OF_A_LOAN = ".*(amount|amnt|amt|principal|balance|upb|orig).*"
# A column without a telling name is tried on this many rows.
SAMPLE = 20_000


@dataclass(frozen=True)
class Tape:
    """The columns of a tape. `loan` may only be a value that goes with the loan, unless `named`."""

    loan: str
    period: str
    named: bool


def is_named(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"\W", "", folded(name))))


def find_tape(
    sheets: list[Sheet], borrower: Sequence[str] = (), opened: Sequence[str] = ()
) -> Tape | None:
    """Find a column whose values recur once in each of a run of periods.

    A `borrower` may well recur, and all its values with it, so then only a loan's id counts.
    """
    names = [c.name for c in sheets[0].columns.values() if all(c.name in s for s in sheets)]
    top = _head(sheets[0], 50)
    periods = [name for name in names if _may_be_period(top, name)]
    periods.sort(key=lambda name: name not in opened)  # a maturity keeps step with the opening
    others = [name for name in names if folded(name) not in map(folded, borrower)]
    others = [name for name in others if not borrower or is_named(name, f"{LOAN}|{ID}")]
    if not periods:
        return None
    ids = [name for kind in (LOAN, ID, PARTY) for name in others if is_named(name, kind)]
    heads = [_head(sheet, SAMPLE // len(sheets) + 50) for sheet in sheets]
    finest = _varied(heads, [name for name in others if name not in ids])
    ids += [name for name in finest if _is_written_as_id(heads[0], name)][:1]
    return _recurring(sheets, ids, periods, True) or _recurring(heads, finest[:3], periods, False)


def refuse_tape(sheets: list[Sheet], roles: dict[str, list[str]]) -> None:
    """Refuse to read a tape as loans: a model would be tested on the loans that it had learned."""
    ids = roles.get("id", [])
    if len(ids) == 1 and (len(sheets) > 1 or is_named(ids[0], LOAN)):
        # Later exports of the same loans, or loans whose repeats `without_repeats` refuses.
        sheets = [sheet for sheet in sheets if _repeats([sheet], ids[0])]
    tape = find_tape(sheets, roles.get("borrower", []), roles.get("opened", [])) if sheets else None
    if tape is None or (len(ids) == 1 and ids != [tape.loan] and _opens(roles, tape)):
        return
    if not (tape.named or is_named(tape.loan, OF_A_LOAN) or _goes_with_another(sheets, tape.loan)):
        return  # a grid, such as one loan for each branch and month
    loan = f'id = "{tape.loan}"' if tape.named else "`id`, which needs a column of its own,"
    raise InputError(
        f"{sheets[0].label} is a tape, not a list of loans: the same {tape.loan} comes back for "
        f'one {tape.period} after another. Set {loan} and period = "{tape.period}" under [loans], '
        "or let `riskgraph init` draft the settings; if each row is a new loan, set `borrower`."
    )


def read_periods(sheet: Sheet, name: str) -> np.ndarray:
    """Numbers that put the rows in order of time, from dates or from numbered periods."""
    column = sheet[name]
    try:
        times = read_times(sheet, column, period_end=False)
    except InputError:
        if infer_kind([(sheet, column)]) != "number":
            raise
        return read_numbers(sheet, column)
    return np.where(np.isnat(times), np.nan, times.astype(np.int64))


def first_rows(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Of the files of a tape, each loan's earliest row, with what all its rows say of its end."""
    ends = ["closed", "defaulted", "outcome"]
    rows = pd.concat([frame[["id", "period", *ends]] for frame in frames], keys=range(len(frames)))
    rows = rows.sort_values("period", kind="stable")
    loans = rows.groupby("id")
    last = rows.drop_duplicates("id", keep="last").set_index("id")["outcome"]
    ended = loans[ends[:2]].min().assign(outcome=last.mask(loans["outcome"].max() == 1, 1.0))
    first = rows.drop_duplicates("id").index
    kept = []
    for place, frame in enumerate(frames):
        own = first.get_level_values(1)[first.get_level_values(0) == place]
        frame = frame[frame.index.isin(own)].drop(columns="period")
        frame[ends] = ended.reindex(frame["id"]).set_axis(frame.index)
        kept.append(frame)
    return kept


def _opens(roles: dict[str, list[str]], tape: Tape) -> bool:
    """Whether the periods are the openings of loans with ids: a borrower may take one a month."""
    return roles.get("opened") == [tape.period] and not is_named(tape.loan, LOAN)


def _goes_with_another(sheets: list[Sheet], name: str) -> bool:
    """Whether a column fixes another that varies, as the terms of one loan would."""
    heads = [_head(sheet, SAMPLE // len(sheets) + 50) for sheet in sheets]
    names = [c.name for c in heads[0].columns.values() if all(c.name in s for s in heads)]
    codes = pd.DataFrame({other: _codes(heads, other) for other in names})
    fixed = codes.groupby(name).nunique().max() == 1
    return bool((fixed & (codes.nunique() > 1)).any())


def _head(sheet: Sheet, rows: int) -> Sheet:
    columns = {}
    for key, column in sheet.columns.items():
        used, codes = np.unique(column.codes[:rows], return_inverse=True)
        columns[key] = Column(column.name, column.texts.take(used), codes, column.native[used])
    return replace(sheet, rows=sheet.rows[:rows], columns=columns, conventions=Conventions())


def _may_be_period(sheet: Sheet, name: str) -> bool:
    if is_named(name, PERIOD) or matches(sheet[name].texts, r"(19|20)\d{4}").all():
        return True
    return infer_kind([(sheet, sheet[name])]) == "time"


def _codes(sheets: list[Sheet], name: str) -> np.ndarray:
    """A number for each row's text, in order of first appearance."""
    cells = [sheet[name].texts.take(sheet[name].codes) for sheet in sheets]
    return np.asarray(pa.concat_arrays(cells).dictionary_encode().indices, dtype=np.int64)


def _repeats(sheets: list[Sheet], name: str) -> bool:
    """Whether a third or more of a column's rows repeat an earlier one."""
    texts = pa.concat_arrays([sheet[name].texts for sheet in sheets])
    most = sum(len(sheet.rows) for sheet in sheets) / 1.5
    if len(texts) > most and surely_distinct(pd.Series(texts, dtype="str")):
        return False
    return len(texts.unique()) <= most


def _varied(sheets: list[Sheet], names: list[str]) -> list[str]:
    """The columns with many values that each recur, those with the most values first."""
    rows = sum(len(sheet.rows) for sheet in sheets)
    counts = {name: _codes(sheets, name).max(initial=0) for name in names}
    return sorted(
        (name for name in names if 20 <= counts[name] < rows / 2), key=lambda n: -counts[n]
    )


def _recurring(
    sheets: list[Sheet], loans: list[str], periods: list[str], named: bool
) -> Tape | None:
    """The first of `loans` whose values run through one of `periods`."""
    steps = cache(partial(_steps, sheets))
    for loan in (name for name in loans if _repeats(sheets, name)):
        keys = _codes(sheets, loan)
        for period in periods:
            if period != loan and keys.any() and any(_runs(keys, each) for each in steps(period)):
                return Tape(loan, period, named)
    return None


def _is_written_as_id(sheet: Sheet, name: str) -> bool:
    """Whether a column has codes such as L0017 or long numbers, or is an unnamed first one."""
    texts = sheet[name].texts
    first = name == next(iter(sheet.columns.values())).name
    if first and is_named(name, r".*id|\D{0,6}1"):
        return True
    wide = matches(texts, r"\d{9,}").all() and not matches(texts, r"\d*00").all()
    return bool(wide or (matches(texts, r"[\w-]{5,}") & matches(texts, r".*[A-Z].*\d{3}")).all())


def _steps(sheets: list[Sheet], name: str) -> list[np.ndarray]:
    """Each row's place among the periods: as they are written and, for dates, by month."""
    try:
        # Copies, so that trying a column leaves no note.
        copies = [replace(sheet, notes=[], shown={}) for sheet in sheets]
        periods = np.nan_to_num(np.concatenate([read_periods(sheet, name) for sheet in copies]))
    except InputError:
        return [_codes(sheets, name)]
    months = periods.astype(np.int64).astype("datetime64[s]").astype("datetime64[M]")
    return [pd.factorize(each, sort=True)[0] for each in (periods, months.astype(np.int64))]


def _runs(keys: np.ndarray, steps: np.ndarray) -> bool:
    """Whether a key's rows nearly always follow one another, a period at a time."""
    some = keys < 5_000
    order = np.lexsort((steps[some], keys[some]))
    gaps = np.diff(steps[some][order])[np.diff(keys[some][order]) == 0]
    return len(gaps) >= 4 and (gaps == 1).mean() >= 0.8
