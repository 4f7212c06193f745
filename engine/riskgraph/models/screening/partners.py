"""Leaks that show only beside other columns, as the total repaid does beside the amount lent.

A high AUC proves nothing: honest models reach 0.96. But honest evidence roughly adds up, whereas a
leak and its partner, each weak alone, together all but settle the outcome.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from riskgraph.models.metrics import auc
from riskgraph.models.screening.column_power import ColumnPower, TreeFit
from riskgraph.models.screening.rewritten import still_accruing, tied_by_outcome
from riskgraph.models.screening.signs import giveaway

PLAUSIBLE_AUC = 0.8  # needs no second look
SUSPICIOUS_AUC = 0.94  # needs explaining by the strength of the parts
IMPOSSIBLE_AUC = 0.99  # nothing explains it
SYNERGY = 3.0
CORE_COLUMNS = 5
MOST_PAIRS = 300
FEWEST_AMOUNTS = 20  # distinct values; two counts are often equal by chance
LATE_NAME = re.compile(r"paid|pymnt|recei|recover|collect|outstanding|last|final|current", re.I)


@dataclass(frozen=True)
class PartnerLeak:
    """A column, and the `evidence` that it gives beside its partners."""

    column: str
    partners: list[str]
    evidence: str

    @property
    def reason(self) -> str:
        partners = ", ".join(self.partners) or "the other columns"
        verdict = "it seems to have been recorded after the loan opened"
        return f"with {partners} it {self.evidence}: {verdict}"


@dataclass
class PartnerSearch:
    """Sets columns aside, one at a time, until what the rest achieve is plausible."""

    power: ColumnPower
    columns: list[str]
    suspects: set[str]
    unlabelled: pd.DataFrame

    def leaks(self) -> Iterator[PartnerLeak]:
        yield from self._telling_pairs()
        yield from self._accruing_pairs()
        while leak := self._in_model():
            self.columns.remove(leak.column)
            yield leak

    def _telling_pairs(self) -> Iterator[PartnerLeak]:
        """Ratios and differences, which trees cannot learn from a few hundred rows."""
        aucs = {pair: self._pair_auc(*pair) for pair in self._related_pairs(~self.power.defaulted)}
        scored = [(value, pair) for pair, value in aucs.items() if value is not None]
        for together, pair in sorted(scored, reverse=True):
            if not set(pair) <= set(self.columns):
                continue
            partner, culprit = sorted(pair, key=self._suspicion)
            if _implausible(together, self.power.alone(culprit), self.power.alone(partner)):
                self.columns.remove(culprit)
                yield PartnerLeak(culprit, [partner], _leap(self.power.alone(partner), together))

    def _accruing_pairs(self) -> Iterator[PartnerLeak]:
        """Undated amounts whose ratio went on changing with the loan, however weak it is."""
        defaulted = self.power.defaulted
        for pair in dict.fromkeys(self._related_pairs(defaulted) + self._related_pairs(~defaulted)):
            if self.suspects.intersection(self.columns) >= set(pair) and (
                evidence := self._accrual(*pair)
            ):
                partner, culprit = sorted(pair, key=self._suspicion)
                self.columns.remove(culprit)
                yield PartnerLeak(culprit, [partner], evidence)

    def _accrual(self, first: str, second: str) -> str | None:
        amounts, defaulted = self.power.X, self.power.defaulted
        if min(amounts[first].nunique(), amounts[second].nunique()) < FEWEST_AMOUNTS:
            return None
        running = self.unlabelled.reindex(columns=[first, second])
        ratio, so_far = ((X[first] / X[second]).to_numpy(float) for X in (amounts, running))
        return tied_by_outcome(ratio, defaulted) or still_accruing(ratio, defaulted, so_far)

    def _related_pairs(self, rows: np.ndarray) -> list[tuple[str, str]]:
        """Amounts that move together on these rows: only then can their ratio tell much more."""
        amounts = self.power.X.loc[rows, self.columns].select_dtypes(float)
        ranks = amounts.loc[:, amounts.nunique() > 2].rank(pct=True).fillna(0.5)
        related = ranks.corr().to_numpy()
        first, second = np.nonzero(np.triu(related > 0.5, k=1))
        closest = np.argsort(-related[first, second], kind="stable")
        pairs = zip(ranks.columns[first[closest]], ranks.columns[second[closest]], strict=True)
        return [pair for pair in pairs if self.suspects.intersection(pair)][:MOST_PAIRS]

    def _pair_auc(self, first: str, second: str) -> float | None:
        """The AUC of their ratio or difference, if either gives the outcome away."""
        a, b, telling = self.power.X[first], self.power.X[second], []
        for mix in (a / b, a - b):
            value = _auc_with_blanks(self.power.defaulted, mix.to_numpy())
            if max(value, 1 - value) > PLAUSIBLE_AUC:
                risk = mix.rank(ascending=value > 0.5).fillna(0).to_numpy()
                if giveaway(self.power, risk):
                    telling.append(max(value, 1 - value))
        return max(telling, default=None)

    def _in_model(self) -> PartnerLeak | None:
        """The column to blame if trees on all the columns are implausibly good."""
        if self.suspects.isdisjoint(self.columns):
            return None
        whole = self.power.together(self.columns)
        if not self._suspicious(whole):
            return None
        dated = self.power.together([name for name in self.columns if name not in self.suspects])
        if _nearly_as_good(dated.auc, whole.auc):
            return None
        if leak := self._in_core(whole.ranking[:CORE_COLUMNS]):
            return leak
        if whole.auc < IMPOSSIBLE_AUC:
            return None
        leading = [name for name in whole.ranking if name in self.suspects][:CORE_COLUMNS]
        return PartnerLeak(max(leading, key=self._suspicion), [], _leap(dated.auc, whole.auc))

    def _in_core(self, core: list[str]) -> PartnerLeak | None:
        """Shed the columns that the result does not need, then blame one of those left.

        Otherwise two leaks would cover for each other, and their honest partner take the blame.
        """
        best = self.power.together(core)
        if not self._suspicious(best):
            return None
        for name in core[::-1]:
            rest = [other for other in core if other != name]
            if _nearly_as_good(self.power.together(rest).auc, best.auc):
                core = rest
        *partners, culprit = sorted(core, key=self._suspicion)
        together, without = self.power.together(core).auc, self.power.together(partners).auc
        if _implausible(together, self.power.alone(culprit), without):
            return PartnerLeak(culprit, partners, _leap(without, together))
        return None

    def _suspicious(self, fit: TreeFit) -> bool:
        """Whether the fit beats `SUSPICIOUS_AUC` by a standard error or gives the outcome away."""
        fewest = min(self.power.defaulted.sum(), (~self.power.defaulted).sum())
        error = np.sqrt(fit.auc * (1 - fit.auc) / (2 * fewest))
        return fit.auc - error >= SUSPICIOUS_AUC or giveaway(self.power, fit.risk) is not None

    def _suspicion(self, name: str) -> float:
        """How much a column looks like the one that moved with the outcome.

        Its own AUC counts most. Close calls go to the column that differs for running loans, that
        is less often a round figure, and that is named like a later record.
        """
        column, drift = self.power.X[name], 0.0
        if column.dtype == float and len(running := self.unlabelled.get(name, ())):
            is_running = np.arange(len(column) + len(running)) >= len(column)
            drift = abs(_auc_with_blanks(is_running, np.concatenate([column, running])) - 0.5)
        hints = column.nunique() / len(column) + bool(LATE_NAME.search(name))
        return self.power.alone(name) + min(drift, 0.1) + 0.05 * hints


def _leap(without: float, together: float) -> str:
    return f"takes the AUC from {without:.2f} to {together:.2f}, which is implausibly good"


def _auc_with_blanks(label: np.ndarray, score: np.ndarray) -> float:
    """The AUC when a blank score ties with every other."""
    known = ~np.isnan(score)
    compared = known[label].mean() * known[~label].mean()
    return 0.5 + compared * (auc(label[known], score[known]) - 0.5) if compared else 0.5


def _nearly_as_good(value: float, best: float) -> bool:
    return 1 - value <= 1.5 * (1 - best) + 0.005


def _implausible(together: float, alone: float, without: float) -> bool:
    """Whether the joint AUC far exceeds its parts, whose squared normal quantiles should add up."""
    if _nearly_as_good(without, together):
        return False
    whole, *parts = ndtri([together, alone, without]) ** 2
    return together >= IMPOSSIBLE_AUC or whole >= SYNERGY * sum(parts)
