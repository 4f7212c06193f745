"""What lies behind a score: the borrower's own features, and named counterparties.

The model's strongest feature is often `cascade pd`, which is the borrower's own risk and its
counterparties' together. Here its contribution is handed back to them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from riskgraph.features.attributes import MONTHS_LEFT
from riskgraph.features.feature import label
from riskgraph.intake.settings import Reason
from riskgraph.models.explaining.phrases import VALUE, Phrase
from riskgraph.models.explaining.shares import adding_up_to, cascade_parts
from riskgraph.models.explaining.wording import REASONS, Wording
from riskgraph.network.wording import COUNTERPARTIES, counterparty_sentences
from riskgraph.pipeline.columns import Columns
from riskgraph.pipeline.own_risk import OwnRisk, open_share

# A counterparty of usual risk is blamed for only this part of the hazard that it brings.
LEAST_BLAME = 0.25
PLACES = [f"{COUNTERPARTIES}: {place}" for place in range(REASONS)]


@dataclass(frozen=True)
class Drivers:
    """Contributions to rows' log-odds, which with the estimator's base add up to their pds'.

    `parts` has a column for each of `values`, which are what the words for each feature show.
    `named` has rows of the network's `blame` table, largest first, each with the position of its
    `row` and its `contribution`.
    """

    parts: np.ndarray
    values: Columns
    named: pd.DataFrame | None = None

    @cached_property
    def contributions(self) -> pd.DataFrame:
        return pd.DataFrame(self.parts, columns=list(self.values))

    @property
    def counterparties(self) -> pd.DataFrame:
        nobody = pd.DataFrame(columns=["row", "counterparty", "contribution"])
        return nobody if self.named is None else self.named


@dataclass(frozen=True)
class CascadeShare:
    """How the contribution of the feature `name`, which is `cascade pd`, is handed back.

    Attributes
    ----------
    contagion, used, usual
        The name of the network's part, whether the model reads it, and its median in training.
    weight
        How far the model's log-odds move with those of `cascade pd`, for a middling borrower.
    """

    name: str
    contagion: str
    used: bool
    usual: float
    weight: float
    own_risk: OwnRisk


@dataclass(frozen=True)
class Reasoner:
    """Takes scores apart, and puts the parts into words. It reads no book.

    `groups` has the columns that each grouped feature is made from. Throughout, `seen` holds the
    rows' own features and those that the model sees.
    """

    phrases: dict[str, Phrase]
    own: list[str]
    groups: dict[str, list[str]]
    cascade: CascadeShare | None
    usual_pd: float
    churn: bool
    _wordings: dict[tuple, Wording] = field(default_factory=dict, init=False, compare=False)

    def handed_back(self, given: Columns, seen: Columns, borrowers: np.ndarray) -> Columns:
        """The `given` contributions, with that of `cascade pd` handed back."""
        if (cascade := self.cascade) is None:
            return given
        risk, zeros = cascade.own_risk, np.zeros(len(borrowers))
        own, sources = risk.refitted(seen, borrowers), [*risk.vote.names, cascade.contagion]
        chance = seen[cascade.contagion] if cascade.used else zeros
        parts = cascade_parts(own.contributions, own.base, chance, cascade.usual)
        if risk.horizon and MONTHS_LEFT in seen:
            sooner = risk.power * np.log(open_share(seen, risk.horizon))
            parts, sources = np.column_stack([parts, sooner]), [*sources, MONTHS_LEFT]
        parts[np.isnan(seen[cascade.name])] = 0
        parts = adding_up_to(cascade.weight * parts, given[cascade.name], risk.balanced)
        handed = dict(zip(sources, parts.T, strict=True))
        names = [name for name in [*given, *self.own, cascade.contagion] if name != cascade.name]
        return {name: given.get(name, zeros) + handed.get(name, zeros) for name in names}

    def drivers(
        self,
        names: list[str],
        parts: np.ndarray,
        seen: Columns,
        borrowers: np.ndarray,
        blame: pd.DataFrame | None,
    ) -> Drivers:
        """The `parts`, with what counterparties add given to those that `blame` names."""
        if self.cascade is not None:
            handed = self.handed_back(dict(zip(names, parts.T, strict=True)), seen, borrowers)
            names, parts = list(handed), np.column_stack(list(handed.values()))
        shown = self._shown(names, seen)
        if blame is None or blame.empty:
            return Drivers(parts, shown)
        theirs = [n not in self.own and self.phrases[n].fact == COUNTERPARTIES for n in names]
        added = parts[:, theirs].sum(axis=1)
        if not (raised := added[blame["row"].to_numpy()] > 0).any():
            return Drivers(parts, shown)
        named, parts = self._shared_out(added, blame[raised]), parts.copy()
        parts[np.ix_(named["row"].unique(), theirs)] = 0.0
        return Drivers(parts, shown, named)

    def reasons(
        self, drivers: Drivers, rejected: np.ndarray, codes: Mapping[str, Reason]
    ) -> np.ndarray:
        """The score file's reasons, with the lender's `codes` and sentences where it has any."""
        parts, values, names = drivers.parts, list(drivers.values.values()), list(drivers.values)
        if drivers.named is not None:
            added, sentences = self._strongest(drivers.named, len(parts))
            parts, values = np.hstack([parts, added]), [*values, *sentences.T]
            names += PLACES
        return self.wording(names, codes).reasons(parts, values, rejected)

    def counterparties(
        self, blame: pd.DataFrame, rows: int
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The shares and sentences of each row's first counterparties, and their places' names."""
        return *self._strongest(self._shared_out(np.ones(rows), blame), rows), PLACES

    def wording(self, names: list[str], codes: Mapping[str, Reason]) -> Wording:
        """The words for these features and counterparties."""
        key = (*names, *((code, each.text, *each.features) for code, each in codes.items()))
        if key not in self._wordings:
            party = {"says": VALUE, "sources": (COUNTERPARTIES,)}
            wording = Wording({n: self.phrases.get(n) or Phrase.of(n, **party) for n in names})  # type: ignore[arg-type]
            for code, reason in codes.items():
                wording = wording.coded(code, reason.features, reason.text)
            self._wordings[key] = wording
        return self._wordings[key]

    def _shown(self, names: list[str], seen: Columns) -> Columns:
        """Each feature's values. A group shows the borrower's own category, not our name for it."""
        shown = dict(seen)
        for name in self.groups.keys() & names:
            rows = zip(*(seen[column].tolist() for column in self.groups[name]), strict=True)
            shown[name] = np.array(list(map(_categories, rows)), object)
        if (cascade := self.cascade) is not None:
            contagion = seen[cascade.contagion] if cascade.used else 0.0
            shown[cascade.contagion] = np.where(np.isnan(seen[cascade.name]), np.nan, contagion)
        return {name: shown[name] for name in names}

    def _shared_out(self, added: np.ndarray, blame: pd.DataFrame) -> pd.DataFrame:
        """Share what was `added` to each row by each counterparty's hazard beyond the usual.

        A counterparty with several ties to the borrower is described by the strongest.
        """
        row, chance = blame["row"].to_numpy(), blame["counterparty_pd"].to_numpy()
        with np.errstate(divide="ignore"):
            excess = (1 - self.usual_pd / chance).clip(min=LEAST_BLAME)
        weight = blame["share"].to_numpy() * excess + 1e-12
        part = added[row] * weight / np.bincount(row, weight)[row]
        parties, names = pd.factorize(blame["counterparty"])
        pair = pd.factorize(row * len(names) + parties)[0]
        first, summed = np.unique(pair, return_index=True)[1], np.bincount(pair, part)
        order = np.argsort(-summed, kind="stable")
        return blame.iloc[first[order]].assign(contribution=summed[order])

    def _strongest(self, named: pd.DataFrame, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The contributions and sentences of each row's first counterparties: rows by places."""
        place = named.groupby("row").cumcount()
        named, place = named[place < REASONS], place[place < REASONS]
        added, sentences = np.zeros((rows, REASONS)), np.full((rows, REASONS), "", object)
        added[named["row"], place] = named["contribution"]
        sentences[named["row"], place] = counterparty_sentences(named, self.usual_pd, self.churn)
        return added, sentences


def _categories(values: tuple) -> str | None:
    """One row's category, or its several in a cross."""
    names = [None if value is None or value != value else label(value) for value in values]
    return names[0] if len(names) == 1 else " / ".join(name or "blank" for name in names)
