"""Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, (120), 120-, 7.5%, $90, 5yrs 7mon."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import (
    NO_QUANTITY,
    Column,
    Sheet,
    among,
    matches,
    may_hold,
    normalized,
    replaced,
)
from riskgraph.intake.parsing.conventions import ASSUMED

PLAIN = r"-?\d+(\.\d+)?"
# The only plain numbers whose point could be separating thousands.
THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}"
CODES = "AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HUF|INR|JPY|NGN|NOK|PLN|RUB|SEK|USD|ZAR|Kč|zł|kr"
MONEY = rf"[A-Z]{{0,2}}\p{{Sc}}|{CODES}"
YEARS, MONTHS = (
    r"(?P<years>\d{1,3}) ?(?:y|yrs?|years?)",
    r"(?P<months>\d{1,4}) ?(?:m|mos?|mons?|mths?|months?)",
)
TRUE, FALSE = ["true", "True", "TRUE"], ["false", "False", "FALSE"]


def _pattern(mark: str, thousands: str) -> str:
    # The second form is the Indian one, 12,34,567.
    grouped = (
        rf"[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+|[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    )
    return rf"-?((\d+|{grouped})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


@dataclass(frozen=True)
class Spelling:
    """A column's texts without signs of money or per cent, and which `fit` each decimal mark."""

    bare: pa.Array
    fit: dict[str, np.ndarray]

    @classmethod
    def of(cls, texts: pa.Array) -> "Spelling":
        bare = normalized(texts, "NFKC")
        for pattern, replacement in [
            ("[\u2212\u2013]", "-"),
            ("\u2019", "'"),
            (rf"^([-+(]?) ?(?:{MONEY}) ?", r"\1"),
            (rf" ?(?:{MONEY}|%)([-)]?)$", r"\1"),
            (r"^\((.+)\)$|^(.+?) ?-$", r"-\1\2"),
            (r"^\+ ?|^(-) ", r"\1"),
            (f"^(?:{'|'.join(TRUE)})$", "1"),
            (f"^(?:{'|'.join(FALSE)})$", "0"),
        ]:
            bare = replaced(bare, pattern, replacement)
        return cls(bare, {mark: matches(bare, pattern) for mark, pattern in PATTERNS.items()})

    def marks(self, written: np.ndarray) -> list[str]:
        """The decimal marks under which most of the `written` texts are numbers."""
        counts = {mark: (fit & written).sum() for mark, fit in self.fit.items()}
        return [mark for mark, count in counts.items() if count == max(counts.values())]


def look_like_numbers(texts: pa.Array) -> np.ndarray:
    """Which texts are a number under either decimal mark."""
    found = matches(texts, PLAIN).copy()
    if found.all():
        return found
    others = ~found & (matches(texts, r"\PN*\pN.*") | among(texts, TRUE + FALSE))
    if others.any():
        fit = Spelling.of(texts.filter(others)).fit
        found[others] = fit["."] | fit[","]
    return found


def in_months(column: Column) -> Column:
    """A column of lengths of time such as "5yrs 7mon", as months. Any other stays as it is."""
    texts = column.texts
    if not (may_hold(texts, b"yY") and matches(texts, f"(?i){YEARS},? ?{MONTHS}").any()):
        return column
    parts = pc.extract_regex(texts, f"(?i)^(?:{YEARS})?,? ?(?:{MONTHS})?$")
    years, months = (pc.utf8_lpad(parts.field(n), 1, "0").cast(pa.int64()) for n in (0, 1))
    counted = pa.array(12 * np.asarray(years) + np.asarray(months)).cast(texts.type)
    lengths = np.asarray(parts.is_valid()) & matches(texts, r"\d.*")
    return replace(column, texts=pc.if_else(lengths, counted, texts))


def read_numbers(sheet: Sheet, column: Column, advice: str = "") -> np.ndarray:
    """Each row's number, or NaN. `advice` adds to the error for a cell that holds none."""
    absent = sheet.blank(column, NO_QUANTITY)
    sheet.note_missing(column, absent)
    texts = column.texts
    if not _is_plain(sheet, column, absent):
        column = in_months(column)
        texts = _made_plain(sheet, column, absent, advice)
    numbers = np.asarray(pc.if_else(absent, None, texts).cast(pa.float64()).fill_null(np.nan))
    sheet.refuse_texts(column, np.isinf(numbers), "that is too large to be a number")
    return numbers[column.codes]


def _is_plain(sheet: Sheet, column: Column, absent: np.ndarray) -> bool:
    """Whether the texts can be read as they stand, which spares the usual file the slow way."""
    if column.native.all():
        return True
    if sheet.settings.decimal == "," or not (absent | matches(column.texts, PLAIN)).all():
        return False
    if not may_hold(column.texts, b"."):
        return True
    start = column.texts[:1000]
    if (matches(start, r"-?\d+\.\d+") & ~matches(start, THOUSANDS)).any():
        sheet.conventions.record("decimal", ".")
        return True
    return not matches(column.texts, THOUSANDS).any()


def _made_plain(sheet: Sheet, column: Column, absent: np.ndarray, advice: str) -> pa.Array:
    written = ~absent & ~column.native
    spelling = Spelling.of(column.texts)
    mark = sheet.settings.decimal or _decimal_mark(sheet, column, spelling, written)
    wrong = written & ~spelling.fit[mark]
    other = spelling.fit["," if mark == "." else "."]
    sheet.refuse_texts(
        column,
        wrong & ~other,
        "it should be a number, so correct it or list it in `missing` "
        f"under [{sheet.table}]{advice}",
    )
    sheet.refuse_texts(column, wrong, f"the column's decimal mark is {mark!r}")
    _refuse_mixed_money(sheet, column)
    plain = replaced(replaced(spelling.bare, "[, ']" if mark == "." else "[. ']"), ",", ".")
    percent = written & matches(column.texts, r"[^eE]*[%\x{ff05}][-)]?")
    if percent.any():
        unsigned = written & ~percent & ~matches(plain, r"[0.]+")
        sheet.refuse_texts(column, unsigned, "others in the column have a % sign, so give it one")
        plain = pc.if_else(percent, replaced(plain, r"^(.+)$", r"\1e-2"), plain)
    return pc.if_else(written, plain, column.texts)


def _refuse_mixed_money(sheet: Sheet, column: Column) -> None:
    signs = pc.extract_regex(column.texts, f"(?P<sign>{MONEY})")
    signed, sign = np.asarray(signs.is_valid()), signs.field("sign")
    if signed.any() and not getattr(sheet.settings, "currency", None):
        first = sign.filter(signed)[0].as_py()
        advice = f"others in the column are in {first}; give the currency a column of its own"
        sheet.refuse_texts(column, signed & ~among(sign, [first]), advice)


def _decimal_mark(sheet: Sheet, column: Column, spelling: Spelling, written: np.ndarray) -> str:
    """The mark shown by the column, else by its file, its table's files or its separator."""
    marks = spelling.marks(written)
    doubtful = written & spelling.fit["."] & spelling.fit[","] & matches(spelling.bare, ".*[.,].*")
    if len(marks) == 1:
        sheet.conventions.record("decimal", marks[0])
    if len(marks) == 1 or not doubtful.any():
        return marks[0]
    shown = sheet.conventions.shown("decimal", sheet, _marks_in_file)
    if not shown and sheet.separator == ",":
        sheet.conventions.record(ASSUMED, ".")
        return "."
    if len(shown) != 1:
        advice = 'that is ambiguous between thousands and a fraction, so set decimal = "." or ","'
        sheet.refuse_texts(column, doubtful, f"{advice} under [{sheet.table}]")
    return next(iter(shown))


def _marks_in_file(sheet: Sheet) -> set[str]:
    return {mark for column in sheet.columns.values() for mark in _mark_shown(sheet, column)}


def _mark_shown(sheet: Sheet, column: Column) -> list[str]:
    """The column's decimal mark, if it holds only numbers and they allow only one."""
    written = ~sheet.blank(column, NO_QUANTITY) & ~column.native
    texts = column.texts.filter(written & ~matches(column.texts, r"-?\d+"))
    fit = Spelling.of(texts[:20_000]).fit
    marks = [mark for mark in fit if fit[mark].all()]
    return marks if len(marks) == 1 else []
