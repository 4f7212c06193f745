"""How one feature is put into words: a few sentences, of which its value picks one."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

# Where a sentence shows the feature's value.
VALUE = "{value}"
SENTENCES = ("plain", "low", "high", "blank")

Unit = Literal["number", "whole", "percent", "date", "flag", "category"]


@dataclass(frozen=True)
class Phrase:
    """The words for one feature.

    Attributes
    ----------
    subject
        What it measures, as a noun: "the highest balance in the last 3 months".
    fact, blank_fact
        What it tells about the borrower when it has a value, and when it has none. Features of
        one fact make one reason.
    plain, low, high, blank
        The sentence for an ordinary value, one under `usual`, one over it, and none.
    zero
        The sentence and the fact of a 0 that can only count against a borrower by not being
        blank: "no other loan defaulted" is adverse only because there are other loans.
    signed
        Whether `low` and `high` say "fell" and "rose", so that they go by the value's sign.
    sources
        The lender's columns and tables that it is made from.

    Examples
    --------
    >>> leverage = replace(Phrase.of("leverage"), usual=(0.4, 0.6))
    >>> leverage.sentences(np.array([0.863, 0.5, np.nan])).tolist()
    ['Leverage is high (0.86)', 'Leverage is 0.5', 'Leverage is not given']
    """

    subject: str
    fact: str
    blank_fact: str
    plain: str
    low: str
    high: str
    blank: str
    unit: Unit = "number"
    zero: tuple[str, str] | None = None
    signed: bool = False
    sources: tuple[str, ...] = ()
    usual: tuple[float, float] | None = None
    special_codes: tuple[float, ...] = ()

    @classmethod
    def of(
        cls,
        subject: str,
        fact: str | None = None,
        says: str | None = None,
        ends: tuple[str, str] = ("low", "high"),
        **others: Any,
    ) -> Self:
        """Sentences such as "`subject` is high", or the one sentence that `says` any value."""
        fields: dict[str, Any] = {
            "blank_fact": fact or subject,
            "plain": says or f"{subject} is {VALUE}",
            "low": says or f"{subject} is {ends[0]} ({VALUE})",
            "high": says or f"{subject} is {ends[1]} ({VALUE})",
            "blank": f"{subject} is not given",
        }
        return cls(subject, fact or subject, **fields | others)

    @classmethod
    def of_column(cls, column: str) -> Self:
        """The words for one of the lender's columns, as it stands."""
        return cls.of(spoken(column), sources=(column,))

    def filled(self, **names: str) -> Self:
        """This phrase with each `{name}` in its text replaced."""
        words = {key: spoken(name) for key, name in names.items()}
        fields: dict[str, Any] = {
            field: getattr(self, field).format(**words, value=VALUE)
            for field in ("subject", "fact", "blank_fact", *SENTENCES)
        }
        return replace(self, **fields)

    def shown(self, value: Any) -> str:
        """One value as sentences show it."""
        if pd.isna(value):
            return "blank"
        if self.unit == "category" or isinstance(value, str):
            return str(int(value) if isinstance(value, float) and value.is_integer() else value)
        if self.unit == "date":
            return f"{pd.Timestamp(int(value), unit='us'):%Y-%m-%d}"
        if self.unit == "flag":
            return "true" if value else "false"
        if self.unit == "percent":
            return f"{figure(100 * value, whole=abs(value) >= 0.01)}%"
        return figure(value, whole=self.unit == "whole")

    def sentences(self, values: np.ndarray) -> np.ndarray:
        """The sentence for each value. Each different one is written once."""
        if len(values) == 1:
            return np.array([self.sentence(self._rounded(values).item())], dtype=object)
        codes, distinct = pd.factorize(self._rounded(values))
        written = [*map(self.sentence, distinct.tolist()), self.sentence(None)]
        return np.array(written, dtype=object)[codes]

    def sentence(self, value: Any) -> str:
        """The sentence for one value."""
        if pd.isna(value):
            return capitalised(self.blank)
        if self.zero and value == 0:
            return capitalised(self.zero[0])
        text, usual = self.plain, (0, 0) if self.signed else self.usual
        if value in self.special_codes:
            text = f"{self.subject} has the special code {VALUE}"
        elif usual is not None and not isinstance(value, str):
            text = self.low if value < usual[0] else self.high if value > usual[1] else text
            value = abs(value) if self.signed else value
        return capitalised(text).replace(VALUE, self.shown(value))

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        """Without digits that no sentence shows, so that a million values make few sentences."""
        if values.dtype.kind != "f" or self.unit not in ("number", "whole"):
            return values
        size = np.abs(values)
        return np.where(size >= 100, values.round(), np.where(size >= 0.1, values.round(2), values))


def figure(value: float, whole: bool = False) -> str:
    """A number with the digits that a reader needs.

    >>> [figure(value) for value in (0.863, -0.0342, 12.0, 2015.4, 5e6)]
    ['0.86', '-0.034', '12', '2015', '5,000,000']
    """
    if np.isinf(value):
        return "infinite" if value > 0 else "minus infinity"
    if abs(value) >= 1e15:
        return f"{value:.3g}"
    if whole or abs(value) >= 100:
        return f"{round(value):,}" if abs(value) >= 10_000 else str(round(value))
    if abs(value) >= 0.1:
        return f"{round(value, 2):g}"
    return np.format_float_positional(value + 0.0, 2, fractional=False, trim="-")


def spoken(name: str) -> str:
    """A column's name as it is read aloud."""
    return " ".join(name.replace("_", " ").split()) or name


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
