"""Dates and times as exports write them. Where two readings fit, neither is guessed."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import NO_QUANTITY, Column, Sheet, matches, replaced
from riskgraph.intake.parsing.periods import numbered_periods
from riskgraph.moments import DAY, TIME

# A date outside this span may be a placeholder; one before OLDEST is a placeholder or an error.
EARLIEST, LATEST = np.datetime64("1900-01-02", "s"), np.datetime64("2099-01-01", "s")
OLDEST = np.datetime64("1800-01-01", "s")
ZEROS = r"0[0 :./-]*"
NOT_A_TIME = np.datetime64("NaT", "s")
SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?"
OFFSET = r"Z|[+-]\d\d(:?\d\d)?"
UNIX = r"\d{9,10}(\.\d+)?|1\d{12}"
CLOCK = (
    r"(?i)^(?P<day>[^:]*?)(?:[T ,:]+(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)? ?(?P<half>[AP]M)? ?"
    r"(?P<zone>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<ahead>\d\d):?(?P<part>\d\d)?)?)?$"
)


@dataclass(frozen=True)
class Layout:
    """One way to write a day.

    Attributes:
        format: For `strptime`, with a space for any separator; or `"excel"` for serial numbers.
        order: Set where `date_order` can rule the layout in or out.
        on_request: Too rare to cast doubt on its rivals, so tried only if `date_order` names it.
    """

    pattern: str
    format: str
    order: str | None = None
    on_request: bool = False


_N, _S, _MONTH = r"\d\d?", "[-/. ]", "[A-Za-z]{3,9}"
_YEAR, _GAP = r"(19\d\d|20\d\d|9999)", "[-/., ]*"
# A spreadsheet takes Apr-11 for the 11th of April and saves it as 11-Apr, but leaves Apr-93 alone.
YEAR_FIRST = Layout(rf"{_N}-[A-Za-z]{{3}}", "%y %b")
# Layouts in one family compete for the same texts.
SEPARATED = [
    [Layout(rf"\d{{4}}{_S}{_N}{_S}{_N}", "%Y %m %d")],
    [
        Layout(rf"{_N}{_S} ?{_N}{_S} ?\d{{4}}", "%d %m %Y", "dmy"),
        Layout(rf"{_N}{_S} ?{_N}{_S} ?\d{{4}}", "%m %d %Y", "mdy"),
    ],
    [
        Layout(rf"{_N}{_S}{_N}{_S}\d\d", "%d %m %y", "dmy"),
        Layout(rf"{_N}{_S}{_N}{_S}\d\d", "%m %d %y", "mdy"),
        Layout(r"\d\d-\d\d-\d\d", "%y %m %d", "ymd"),
        Layout(rf"\d\d{_S}{_N}{_S}{_N}", "%y %m %d", "ymd", on_request=True),
    ],
    [Layout(rf"{_N}{_GAP}{_MONTH}{_GAP}\d{{4}}", "%d %b %Y")],
    [Layout(rf"{_N}{_GAP}{_MONTH}{_GAP}\d\d", "%d %b %y")],
    [Layout(rf"{_MONTH}{_GAP}{_N},?{_S}\d{{4}}", "%b %d %Y")],
    [Layout(rf"\d{{4}}{_S}{_MONTH}{_S}{_N}", "%Y %b %d")],
    [Layout(rf"{_MONTH}{_GAP}\d{{4}}", "%b %Y")],
    [Layout(rf"{_MONTH}-\d\d", "%b %y")],
    [YEAR_FIRST],
    [Layout(rf"{_YEAR}[-/M]{_N}", "%Y %m")],
    [Layout(rf"{_N}[-/.]{_YEAR}", "%m %Y")],
]
SERIAL = Layout(r"[1-7]\d{4}(\.\d+)?|2958465", "excel")
COMPACT = [
    [
        Layout(rf"{_YEAR}\d{{4}}", "%Y%m%d"),
        Layout(rf"\d{{3,4}}{_YEAR}", "%d%m%Y", "dmy"),
        Layout(rf"\d{{3,4}}{_YEAR}", "%m%d%Y", "mdy"),
    ],
    [
        Layout(r"\d{3,6}", "%y%m%d", "ymd"),
        Layout(r"\d{5,6}", "%d%m%y", "dmy", on_request=True),
        Layout(r"\d{5,6}", "%m%d%y", "mdy", on_request=True),
        Layout(rf"{_YEAR}\d\d", "%Y%m"),
        Layout(rf"{_N}{_YEAR}", "%m%Y"),
        Layout(_YEAR, "%Y"),
        SERIAL,
    ],
]
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"


def look_like_times(texts: pa.Array) -> np.ndarray:
    """Which texts are written as a date. Bare digits are not: they pass for numbers."""
    days = "|".join(layout.pattern for family in SEPARATED for layout in family)
    days = days.replace(_MONTH, f"(?i:{MONTHS})[A-Za-z]{{0,6}}")
    return matches(texts, rf"({days})([T ,:]+\d\d?:\d\d.*)?")


def read_times(sheet: Sheet, column: Column, period_end: bool, advice: str = "") -> np.ndarray:
    """Each row's time, or NaT. A bare month or year is its first day, or its `period_end`."""
    absent = sheet.blank(column, NO_QUANTITY)
    texts = pc.if_else(absent, "", column.texts) if absent.any() else column.texts
    times = numbered_periods(texts, sheet.settings, period_end)
    if times is None and not sheet.settings.date_format:
        times = _iso(texts, absent, sheet.settings.time_zone)
    if times is None:
        _refuse_counts(sheet, column, texts)
        absent = absent | matches(texts, ZEROS)
        times = _Parser(sheet, column, period_end).times(pc.if_else(absent, "", texts))
    sheet.refuse_texts(
        column,
        np.isnat(times) & ~absent,
        "that is not a date in the column's layout, so correct it, list it in `missing` or set "
        f"`date_format` under [{sheet.table}]{advice}",
    )
    absent = absent | _is_placeholder(times)
    absurd = ~absent & ((times < OLDEST) | (times >= LATEST))
    sheet.refuse_texts(column, absurd, "that year is implausible, so correct it or leave it empty")
    sheet.note_missing(column, absent)
    return np.where(absent, NOT_A_TIME, times)[column.codes]


def _refuse_counts(sheet: Sheet, column: Column, texts: pa.Array) -> None:
    """Refuse a column of small numbers, as period 105 must not pass for 000105, a day of 2000."""
    stated = sheet.settings.date_format or sheet.settings.date_order == "ymd"
    if not stated and matches(texts, r"(-?\d{1,4})?").all():
        counts = ~matches(texts, f"0*|{_YEAR}")
        advice = "that is not a date; if it numbers a period, set `period_unit` and `period_start`"
        sheet.refuse_texts(column, counts, f"{advice} under [{sheet.table}]")


def _is_placeholder(times: np.ndarray) -> np.ndarray:
    """Which times mean "none": the year 9999, or the turn of a far year, such as 1900-01-01."""
    placeholder = (times < EARLIEST) | (times >= LATEST)
    far = times[placeholder]
    at_new_year = (far - 3 * DAY).astype("datetime64[Y]") != (far + 3 * DAY).astype("datetime64[Y]")
    placeholder[placeholder] = at_new_year | (far >= np.datetime64("9999"))
    return placeholder


def _iso(texts: pa.Array, absent: np.ndarray, zone: str | None) -> np.ndarray | None:
    """The usual column, all in ISO 8601, in one cast; `None` for any other."""
    written = pc.if_else(absent, None, texts)
    sample = written.drop_null()[:100]
    offset = not matches(sample, ISO).all()
    if offset and not matches(sample, rf"{ISO}({OFFSET})").all():
        return None
    if offset and not zone:
        written = replaced(written, rf"(:\d\d(?:\.\d+)?)(?:{OFFSET})$", r"\1")
    zone = zone if offset else None
    try:
        times = written.cast(pa.timestamp("us", zone and "UTC")).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return _local(times.astype(TIME), zone)


def _local(utc: np.ndarray, zone: str | None) -> np.ndarray:
    """Times in UTC, as the clocks of `zone` showed them."""
    if zone is None:
        return utc
    bounded = np.clip(utc, EARLIEST - DAY, LATEST + DAY)
    return pd.DatetimeIndex(bounded, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy(TIME)


@dataclass(frozen=True)
class _Parser:
    sheet: Sheet
    column: Column
    period_end: bool

    def times(self, texts: pa.Array) -> np.ndarray:
        """A time for each of the column's texts; NaT where none can be read."""
        stated, zone = self.sheet.settings.date_format, self.sheet.settings.time_zone
        times = np.full(len(texts), NOT_A_TIME)
        if stated and "%z" in stated and not zone:
            bare = replaced(texts, r" ?(Z|[+-]\d\d:?\d\d)$")
            times = _parsed(bare, re.sub(" ?%z", "", stated), self.period_end)
        elif stated:
            times = _parsed(texts, stated, self.period_end)
            times = _local(times, zone if "%z" in stated.lower() else None)
        unix = np.isnat(times) & matches(texts, UNIX)
        seconds = np.asarray(texts.filter(unix).cast(pa.float64()))
        seconds = np.where(seconds >= 1e12, seconds / 1000, seconds)
        times[unix] = _local(seconds.astype(np.int64).astype(TIME), zone)
        left = np.isnat(times)
        days, clock, offset = _split(pc.if_else(left, texts, ""))
        rest = self._days(days.dictionary, np.asarray(days.indices)) + clock
        if zone:
            zoned = ~np.isnat(offset)
            rest[zoned] = _local((rest - offset)[zoned], zone)
        return np.where(left, rest, times)

    def _days(self, days: pa.Array, codes: np.ndarray) -> np.ndarray:
        settings = self.sheet.settings
        order = settings.date_order or _order_of(settings.date_format)
        result = np.full(len(days), NOT_A_TIME)
        for family in SEPARATED + COMPACT:
            if family is COMPACT[-1] and not np.isnat(result).all():
                family = [SERIAL]  # among fuller dates, a few digits are a slip, not a date
            readings = _readings(days, family, order, self.period_end)
            if YEAR_FIRST in readings and not _is_year_first(self.sheet):
                advice = (
                    'that date is ambiguous; if the number is its year, set date_format = "%y-%b"'
                )
                doubtful = np.isfinite(readings[YEAR_FIRST])[codes]
                self.sheet.refuse_texts(
                    self.column, doubtful, f"{advice} under [{self.sheet.table}]"
                )
            if len(readings) == 1 and (plain := next(iter(readings)).order):
                self.sheet.conventions.record("order", plain)
            if _disputed(readings).any():
                shown = self.sheet.conventions.shown("order", self.sheet, _orders_in_file)
                if len(agreeing := [layout for layout in readings if layout.order in shown]) == 1:
                    readings = {agreeing[0]: readings[agreeing[0]]}
                else:
                    self._refuse_doubt(readings, _disputed(readings)[codes])
            for reading in readings.values():
                result = np.where(np.isnat(result), reading, result)
        return result[codes]

    def _refuse_doubt(self, readings: dict[Layout, np.ndarray], disputed: np.ndarray) -> None:
        if all(layout.order for layout in readings):
            choices = " or ".join(dict.fromkeys(f'"{layout.order}"' for layout in readings))
            advice = f"the order of day and month is ambiguous, so set date_order = {choices}"
        else:
            choices = " or ".join(f'"{layout.format}"' for layout in readings)
            advice = f"that date is ambiguous, so set date_format = {choices}"
        self.sheet.refuse_texts(self.column, disputed, f"{advice} under [{self.sheet.table}]")


def _is_year_first(sheet: Sheet) -> bool:
    """Whether 11-Apr is in 2011: the settings say so, or it stands beside the like of May-93."""
    return sheet.settings.date_format in ("%y-%b", "%b-%y") or any(
        matches(column.texts, YEAR_FIRST.pattern).any()
        and matches(column.texts, rf"(?i:{MONTHS})-(00|[3-9]\d)").any()
        for column in sheet.columns.values()
    )


def _orders_in_file(sheet: Sheet) -> set[str]:
    """The orders of day and month that some column of the file leaves in no doubt."""
    shown: set[str] = set()
    for column in sheet.columns.values():
        days = _split(column.texts.filter(look_like_times(column.texts)))[0].dictionary
        for family in SEPARATED:
            orders = {layout.order for layout in _readings(days, family, None, False)}
            shown.update(filter(None, orders if len(orders) == 1 else ()))
    return shown


def _split(texts: pa.Array) -> tuple[pa.DictionaryArray, np.ndarray, np.ndarray]:
    """Each text's day, its time of day, and how far that is ahead of UTC: NaT if unsaid."""
    texts = replaced(texts, r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1 \2:\3:\4\5")
    parts = pc.extract_regex(texts, CLOCK)

    def number(name: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64()))

    half = parts.field("half")
    hour = np.where(matches(half, ""), number("hour"), number("hour") % 12)
    hour = hour + 12 * matches(half, "(?i)PM")
    ahead = np.where(matches(parts.field("sign"), "-"), -1, 1) * (
        number("ahead") * 60 + number("part")
    )
    seconds = (hour * 60 + number("minute")) * 60 + number("second")
    zoned = ~(matches(parts.field("zone"), "") & matches(parts.field("sign"), ""))
    offset = np.where(zoned, ahead.astype("timedelta64[m]"), np.timedelta64("NaT", "m"))
    return parts.field("day").dictionary_encode(), seconds.astype("timedelta64[s]"), offset


def _order_of(date_format: str | None) -> str | None:
    letters = "".join(re.findall("%([dmy])", (date_format or "").replace("%Y", "%y")))
    return letters if len(letters) == 3 else None


def _readings(
    days: pa.Array, family: list[Layout], order: str | None, period_end: bool
) -> dict[Layout, np.ndarray]:
    """The days under each of the layouts that can read the most of them."""
    allowed = [layout for layout in family if layout.order in (None, order)] if order else []
    readings = {}
    for layout in allowed or [layout for layout in family if not layout.on_request]:
        if (fits := matches(days, layout.pattern)).any():
            readings[layout] = np.full(len(days), NOT_A_TIME)
            texts = _spaced(days.filter(fits)) if " " in layout.format else days.filter(fits)
            readings[layout][fits] = _parsed(texts, layout.format, period_end)
    counts = {layout: np.isfinite(reading).sum() for layout, reading in readings.items()}
    most = max(counts.values(), default=0)
    return {layout: readings[layout] for layout in readings if counts[layout] == most > 0}


def _disputed(readings: dict[Layout, np.ndarray]) -> np.ndarray:
    """Which days the readings differ on."""
    stamps = np.array([reading.view(np.int64) for reading in readings.values()])
    return (stamps != stamps[:1]).any(axis=0)


def _spaced(days: pa.Array) -> pa.Array:
    """Days with one space between their parts, and the month's name cut to three letters."""
    named = replaced(days, "([A-Za-z]{3})[A-Za-z]*", r" \1 ")
    return pc.utf8_trim_whitespace(replaced(replaced(named, r"(\d)M", r"\1 "), "[-/., ]+", " "))


def _parsed(texts: pa.Array, date_format: str, period_end: bool) -> np.ndarray:
    """Times under one format; NaT where it does not fit."""
    if date_format == "excel":
        serial = pc.if_else(matches(texts, r"\d{1,7}(\.\d+)?"), texts, None).cast(pa.float64())
        seconds = np.round(np.asarray(serial.fill_null(np.nan)) * 86_400)
        return SPREADSHEET_EPOCH + seconds.astype("timedelta64[s]")
    if re.fullmatch("(%[dmyY]){3}", date_format):  # spreadsheets drop the zeros in front
        texts = pc.utf8_lpad(texts, 8 if "%Y" in date_format else 6, "0")
    if date_format in ("%m%Y", "%y %b"):
        texts = pc.utf8_lpad(texts, 6, "0")
    stamps = pd.to_datetime(texts.to_pylist(), format=date_format, errors="coerce", utc=True)
    stamps = stamps.tz_localize(None)
    if "%y" in date_format:
        stamps = stamps.where(stamps.year < 2050, stamps - pd.DateOffset(years=100))
    times = stamps.to_numpy(TIME, copy=True)
    if period_end and not re.search("%[dj]", date_format):
        unit = "M" if re.search("%[mbB]", date_format) else "Y"
        following = times.astype(f"datetime64[{unit}]") + np.array(1, f"timedelta64[{unit}]")
        return following.astype(TIME) - DAY
    return times
