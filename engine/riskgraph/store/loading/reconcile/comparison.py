"""Whether a newer export lists older records again, and which of them it has dropped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskgraph.intake.spellings import loosely
from riskgraph.store.loading.merging import BY_ID, IDENTITY
from riskgraph.store.loading.reconcile.matching import Marks, is_in, paired, paired_but_for_one
from riskgraph.store.tables.rows import differs

# A row that differs from a dropped one in just one of these columns is its correction.
CORRECTABLE = {
    "payments": ["amount", "id", "payee", "payer", "currency"],
    "transactions": ["amount", "id", "kind", "counterparty", "party", "currency"],
    "events": ["kind"],
    "history": [],
}
# An export speaks only for the accounts that it lists: one of today's customers drops the rest.
SUBJECT = {"transactions": "party", "events": "party", "history": "subject"}
# As many rows as may agree, or go missing, by chance.
FEW = 2


@dataclass(frozen=True)
class Records:
    """The dated rows of one export, or of the book."""

    sort: str
    rows: pd.DataFrame

    @cached_property
    def key(self) -> list[str]:
        # A history row that is filed again with a later `known` is restated, not dropped.
        key = [name for name in IDENTITY[self.sort] if name != "known"]
        return [*key, "currency", "id"] if self.sort in BY_ID else key

    @cached_property
    def marks(self) -> Marks:
        rows = self.rows[self.key]
        return Marks.of(rows.assign(id=loosely(rows["id"])) if "id" in rows else rows, self.key)

    @cached_property
    def times(self) -> np.ndarray:
        return self.rows["date"].to_numpy()

    @cached_property
    def days(self) -> np.ndarray:
        return self.times.astype("datetime64[D]")


@dataclass(frozen=True)
class Comparison:
    """Older records beside a newer export. Every mask is over the older rows, unless it says."""

    old: Records
    new: Records

    @cached_property
    def inside(self) -> np.ndarray:
        return (self.old.times >= self.new.times.min()) & (self.old.days <= self.new.days.max())

    @cached_property
    def _match(self) -> np.ndarray:
        match = np.full(len(self.inside), -1)
        match[self.inside] = paired(self.old.marks.whole[self.inside], self.new.marks.whole)
        return match

    @cached_property
    def repeated(self) -> np.ndarray:
        if self.old.sort == "history":
            return is_in(self.old.marks.whole, self.new.marks.whole)
        return self._match >= 0

    @cached_property
    def added(self) -> np.ndarray:
        """The newer rows that the older records lack."""
        return np.bincount(self._match + 1, minlength=len(self.new.rows) + 1)[1:] == 0

    def news(self) -> np.ndarray:
        """The newer rows that tell the older records something, with any twins of theirs."""
        news = self.added.copy()
        if "balance" in self.new.rows:
            same = self._match[self.repeated]
            old, new = self.old.rows["balance"][self.repeated], self.new.rows["balance"].iloc[same]
            news[same] = differs(old, new)
        return is_in(self.new.marks.whole, self.new.marks.whole[news])

    @cached_property
    def corrected(self) -> np.ndarray:
        left, names = self.inside & ~self.repeated, CORRECTABLE[self.old.sort]
        return paired_but_for_one(self.old.marks, self.new.marks, left, self.added, names) >= 0

    @cached_property
    def missing(self) -> np.ndarray:
        """The rows of its days that the newer export has dropped without a correction."""
        missing = self.inside & ~self.repeated & ~self.corrected
        if (subject := SUBJECT.get(self.old.sort)) and missing.any():
            missing &= is_in(self.old.marks.columns[subject], self.new.marks.columns[subject])
        return missing & ~self._before_window(missing)

    def _before_window(self, missing: np.ndarray) -> np.ndarray:
        """The first day's rows, if it lacks too many to be withdrawn: a window may open at noon."""
        first = self.old.days == self.new.days.min()
        later = missing[self.inside & ~first]
        cut = len(later) and (missing & first).sum() > FEW + 3 * later.mean() * first.sum()
        return first & bool(cut and (self.repeated & ~first).any())

    def covered(
        self, own: np.ndarray, same_file: bool = False, same_start: bool = False
    ) -> np.ndarray:
        """Those of the `own` rows that the export speaks for; none unless it lists them again.

        Two files of the same days may be two branches', or a morning's and an afternoon's, so
        another file must repeat most of the rows. A file that has changed and still starts on the
        same day need only resemble what it was.
        """
        repeated = self.repeated & own
        if not (repeated.any() or same_start):
            return repeated
        covered = own & (repeated | self.corrected | self.missing)
        weight = np.where(self.missing, -1, 1) * covered
        starts_alike = same_start or repeated[self.old.days == self.new.days.min()].any()
        if not starts_alike:
            covered &= self.old.days >= self._start(weight)
        if same_start or (same_file and starts_alike and repeated.sum() > FEW):
            return covered & (repeated.any() or weight.sum() >= 0)
        mostly = weight[covered].sum() + same_file > 0
        return covered & mostly & (2 * repeated[covered].sum() >= covered.sum())

    def _start(self, weight: np.ndarray) -> np.datetime64:
        """The day from which the two agree best: a late booking does not stretch an export back."""
        first = self.old.days[weight != 0].min()
        by_day = np.bincount((self.old.days - first)[weight != 0].astype(int), weight[weight != 0])
        return first + np.cumsum(by_day[::-1])[::-1].argmax()

    def redated(self, outside: np.ndarray, until: np.datetime64) -> bool:
        """Whether these few rows are all back with another date, no later than `until`."""
        if not 0 < outside.sum() <= FEW:
            return False
        free = self.added & (self.new.days <= until)
        match = paired_but_for_one(self.old.marks, self.new.marks, outside, free, ["date"])
        return bool((match[outside] >= 0).all())
