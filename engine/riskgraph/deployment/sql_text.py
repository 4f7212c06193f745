"""Pieces of SQL that mean the same in SQLite, DuckDB and PostgreSQL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

NO_TEXT, NO_NUMBER = "CAST(NULL AS TEXT)", "CAST(NULL AS DOUBLE PRECISION)"
# Keeps an engine from copying a step's expressions into every later use of them.
FENCE = "LIMIT 1000000000000 OFFSET 0"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: str | None) -> str:
    """A literal. PostgreSQL, DuckDB and SQLite all read a backslash as itself."""
    return NO_TEXT if value is None else "'" + value.replace("'", "''").replace("\0", "") + "'"


def number(value: float) -> str:
    """A literal with an exponent, which DuckDB reads as a double and not as a decimal."""
    if np.isnan(value):
        return NO_NUMBER
    return np.format_float_scientific(np.clip(value, -1.79e308, 1.79e308), trim="0")


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def as_text(value: str) -> str:
    return f"CAST({value} AS TEXT)"


def listed(values: Iterable[str]) -> str:
    return f"({', '.join(map(text, values))})"


def case(branches: Iterable[tuple[str, str]], otherwise: str, of: str = "") -> str:
    """The value of the first branch whose condition holds, or whose key equals `of`."""
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE {of}{' ' * bool(of)}{whens} ELSE {otherwise} END" if whens else otherwise


def rounded(value: str) -> str:
    """To the nearest whole number, and from a half to the even one, as Python rounds."""
    half = f"{value} - FLOOR({value}) = 0.5"
    return case([(half, f"2 * FLOOR({value} / 2 + 0.5)")], f"FLOOR({value} + 0.5)")


@dataclass
class Query:
    """One SELECT, built of steps. Each step adds columns to those of the step before."""

    source: str
    steps: list[list[str]] = field(default_factory=lambda: [[]])
    _depths: dict[str, int] = field(default_factory=dict)
    _names: dict[str, str] = field(default_factory=dict)

    def read(self, expression: str) -> str:
        """Name an expression over the source's tables."""
        return self._add(expression, 0)

    def let(self, expression: str) -> str:
        """Name an expression over earlier names, in the first step that has them all."""
        words = "".join(expression.split("'")[::2]).replace("(", " ").replace(")", " ")
        depths = [self._depths.get(word.strip(","), 0) for word in words.split()]
        return self._add(expression, 1 + max(depths))

    def select(self, columns: Sequence[tuple[str, str]]) -> str:
        """The whole query, ending in these named expressions."""
        first, *later = map(_lines, self.steps)
        queries = [f"SELECT\n  {first}\nFROM {self.source}"]
        queries += [f"SELECT *,\n  {step}\nFROM step_{at}" for at, step in enumerate(later)]
        # Named one after another, since SQLite cannot parse them one inside another.
        steps = ",\n".join(f"step_{at} AS ({each} {FENCE})" for at, each in enumerate(queries))
        named = _lines([f"{value} AS {name}" for name, value in columns])
        return f"SELECT\n  {named}\nFROM (WITH {steps}\nSELECT * FROM step_{len(later)}) AS scored"

    def figure(self, value: str, whole: str) -> str:
        """A number as `phrases.figure` writes it. `whole` is a condition."""
        size = self.let(f"ABS({value})")
        small = [(f"{size} >= 1e-{digits - 1}", str(10**digits)) for digits in range(2, 14)]
        scale = self.let(case([(f"{whole} OR {size} >= 100", "1"), *small], "1"))
        scaled = self.let(f"{case([(f'{size} < 1e15', size)], '0')} * {scale}")
        units = self.let(f"CAST({rounded(scaled)} AS BIGINT)")
        front = self.let(as_text(f"CAST(({units} - {units} % {scale}) / {scale} AS BIGINT)"))
        commas = case(
            ((str(n), _thousands(front, n)) for n in range(5, 16)), front, f"LENGTH({front})"
        )
        decimals = f"'.' || SUBSTR({as_text(f'{scale} + {units} % {scale}')}, 2)"
        sign = case([(f"{value} < 0 AND {units} > 0", "'-'")], "''")
        return self.let(f"{sign} || {commas} || RTRIM(RTRIM({decimals}, '0'), '.')")

    def seconds(self, iso: str) -> str:
        """The seconds since 1970 of a date, or a date and time, given as ISO text."""
        padded = self.let(f"SUBSTR({iso} || ' 00:00:00', 1, 19)")
        year, month, day, hour, minute, second = (
            self.let(f"CAST(SUBSTR({padded}, {start}, {2 + 2 * (start == 1)}) AS BIGINT)")
            for start in (1, 6, 9, 12, 15, 18)
        )
        # Years run from March, so that a leap day comes last.
        years = self.let(case([(f"{month} < 3", f"{year} - 1")], year))
        leaps = " + ".join(
            f"FLOOR({years} / {n}.0) * ({sign})" for n, sign in ((4, 1), (100, -1), (400, 1))
        )
        days = f"365 * {years} + {leaps} + FLOOR((153 * (({month} + 9) % 12) + 2) / 5.0) + {day}"
        return self.let(
            double(f"({days} - 719469) * 86400 + {hour} * 3600 + {minute} * 60 + {second}")
        )

    def _add(self, expression: str, depth: int) -> str:
        if expression not in self._names:
            name = self._names[expression] = f"v{len(self._names) + 1}"
            self.steps += [[] for _ in range(depth + 1 - len(self.steps))]
            self.steps[depth].append(f"{expression} AS {name}")
            self._depths[name] = depth
        return self._names[expression]


def _lines(columns: Sequence[str]) -> str:
    return ",\n  ".join(columns)


def _thousands(digits: str, length: int) -> str:
    first = (length - 1) % 3 + 1
    later = (f"SUBSTR({digits}, {start + 1}, 3)" for start in range(first, length, 3))
    return " || ',' || ".join([f"SUBSTR({digits}, 1, {first})", *later])
