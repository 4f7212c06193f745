"""What lies behind a saved model's scores: the borrower's own features, and named counterparties.

The model's strongest feature is often `cascade pd`, which is the borrower's own risk and its
counterparties' together. Here its contribution is handed back to them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from riskgraph.features.feature import labels
from riskgraph.features.wording import own_phrase
from riskgraph.intake.settings import Reason
from riskgraph.models.ensemble.ranks import Coding
from riskgraph.models.explaining.phrases import VALUE, Phrase, spoken
from riskgraph.models.explaining.shares import adding_up_to, cascade_parts
from riskgraph.models.explaining.wording import REASONS, Wording
from riskgraph.models.reasons import Importance, importance_of, reasons_table, scaled, sub_features
from riskgraph.network.contagion.likelihood import PRIOR_LEVEL, PRIOR_SLOPE, refitted
from riskgraph.network.wording import COUNTERPARTIES, counterparty_sentences, network_phrase
from riskgraph.pipeline.contagion import CASCADE_PD
from riskgraph.pipeline.saved_model import SavedModel

CONTAGION = "contagion"
# A counterparty of usual risk is blamed for only this part of the hazard that it brings.
LEAST_BLAME = 0.25
# Importance is measured on at most this many rows.
MOST_FOR_IMPORTANCE = 2_000


class Drivers(NamedTuple):
    """Contributions to rows' log-odds, which with the estimator's base add up to their pds'.

    `counterparties` has rows of the network's `blame` table, largest first, each with the position
    of its `row` and its `contribution`. `values` is what the words for each feature show.
    """

    contributions: pd.DataFrame
    counterparties: pd.DataFrame
    values: dict[str, Any]


@dataclass(frozen=True)
class Explainer:
    """Takes a model's scores apart, and puts the parts into words. It reads no book.

    Throughout, `X` is the table that the model sees and `values` the rows' own features.
    """

    model: SavedModel

    @cached_property
    def phrases(self) -> dict[str, Phrase]:
        """The words for each of the model's features, and each that they are made from."""
        names = dict.fromkeys([*self.model.columns, *self.model.pipeline.own])
        if self._cascade_pd:
            names[self._contagion] = None
        return {name: self._phrase(name) for name in names if name != self._cascade_pd}

    def contributions(
        self, X: pd.DataFrame, values: pd.DataFrame, borrowers: pd.Series
    ) -> pd.DataFrame:
        """What each feature adds to a row's log-odds, with that of `cascade pd` handed back."""
        given = self.model.estimator.estimator_.contributions(X)
        if self._cascade_pd is None:
            return given
        parts = self._parts_of_cascade(X, values, borrowers)
        parts[X[self._cascade_pd].isna().to_numpy()] = 0
        parts = adding_up_to(self._weight_of_cascade * parts, given[self._cascade_pd].to_numpy())
        handed = pd.DataFrame(parts, X.index, [*self.model.pipeline.own, self._contagion])
        direct = given.drop(columns=self._cascade_pd)
        names = direct.columns.union(handed.columns, sort=False)
        return sum(part.reindex(columns=names, fill_value=0.0) for part in (direct, handed))

    def drivers(
        self, X: pd.DataFrame, values: pd.DataFrame, borrowers: pd.Series, blame: pd.DataFrame
    ) -> Drivers:
        """The contributions, with what counterparties add given to those that `blame` names."""
        contributions = self.contributions(X, values, borrowers)
        theirs = [name for name in contributions if self.phrases[name].fact == COUNTERPARTIES]
        theirs = [name for name in theirs if name not in values]
        added = contributions[theirs].to_numpy().sum(axis=1)
        named = self._shared_out(added, blame[added[blame["row"]] > 0])
        if len(named):
            contributions.loc[X.index[named["row"].unique()], theirs] = 0.0
        return Drivers(contributions, named, self._shown(X, values, contributions.columns))

    def reasons(
        self, drivers: Drivers, rejected: np.ndarray, codes: Mapping[str, Reason]
    ) -> pd.DataFrame:
        """The score file's reasons, with the lender's `codes` and sentences where it has any."""
        own, named = drivers.contributions, drivers.counterparties
        phrases = {name: self.phrases[name] for name in own}
        contributions, values = own.to_numpy(), list(drivers.values.values())
        if len(named):
            added, sentences = self._strongest(named, len(own))
            contributions, values = np.hstack([contributions, added]), [*values, *sentences.T]
            for name in (f"{COUNTERPARTIES}: {place}" for place in range(REASONS)):
                phrases[name] = Phrase.of(name, says=VALUE, sources=(COUNTERPARTIES,))
        wording = Wording(phrases)
        for code, reason in codes.items():
            wording = wording.coded(code, reason.features, reason.text)
        return reasons_table(wording.reasons(contributions, values, rejected), own.index)

    def importance(
        self, X: pd.DataFrame, values: pd.DataFrame, borrowers: pd.Series, layers: Mapping[str, str]
    ) -> Importance:
        """The importance of features, on a fixed sample of the rows."""
        X = X.sample(min(len(X), MOST_FOR_IMPORTANCE), random_state=0)
        contributions = self.contributions(X, values.loc[X.index], borrowers.loc[X.index])
        return importance_of(contributions, sub_features(self.model.estimator, X), layers)

    def _phrase(self, name: str) -> Phrase:
        model, made_from = self.model, self.model.pipeline.groupings.sources.get(name)
        if made_from:
            parts = [own_phrase(column, model.settings) for column in made_from]
            sources = tuple(source for part in parts for source in part.sources)
            subject = " / ".join(part.subject for part in parts)
            return Phrase.of(subject, parts[0].fact, unit="category", sources=sources)
        if name in model.pipeline.own:
            phrase = own_phrase(name, model.settings)
        else:
            phrase = network_phrase(name) or Phrase.of(spoken(name))
        return scaled(phrase, self._codings[name]) if name in self._codings else phrase

    def _shown(self, X: pd.DataFrame, values: pd.DataFrame, names: pd.Index) -> dict[str, Any]:
        """Each feature's values. A group shows the borrower's own category, not our name for it."""
        shown = {**dict(values.items()), **dict(X.items())}
        for name, columns in self.model.pipeline.groupings.sources.items():
            if name in X:
                first, *others = (labels(values[column]) for column in columns)
                shown[name] = first.str.cat(others, sep=" / ", na_rep="blank") if others else first
        if self._cascade_pd:
            contagion = shown.get(self._contagion, pd.Series(0.0, X.index))
            shown[self._contagion] = contagion.where(X[self._cascade_pd].notna())
        return {name: shown[name].array for name in names}

    @cached_property
    def _codings(self) -> dict[str, Coding]:
        """How the estimator reads each feature or, failing that, how the priors do."""
        contagion = self.model.pipeline.contagion
        ranks = contagion and contagion.priors.ranks
        own = ranks.codings if ranks else {}
        seen = self.model.estimator.estimator_._ranks.codings
        return seen | own | {name: coding for name, coding in seen.items() if coding.knots}

    def _network_name(self, name: str) -> str:
        return f"network {name}" if name in self.model.pipeline.own else name

    @cached_property
    def _cascade_pd(self) -> str | None:
        """The name of `cascade pd` among the model's features, if it is one."""
        name = self._network_name(CASCADE_PD)
        return name if name in self.model.network_groups else None

    @property
    def _contagion(self) -> str:
        return self._network_name(CONTAGION)

    def _parts_of_cascade(
        self, X: pd.DataFrame, values: pd.DataFrame, borrowers: pd.Series
    ) -> np.ndarray:
        contagion = self.model.pipeline.contagion
        assert contagion is not None
        level, slope = (contagion.cascade.weights_.get(k, 0) for k in (PRIOR_LEVEL, PRIOR_SLOPE))
        own, base = contagion.priors.contributions(borrowers, values)
        chance, usual = np.zeros(len(X)), 0.0
        if self._contagion in self.model.network_groups:
            chance, usual = X[self._contagion].to_numpy(), self._deciles(self._contagion)[4]
        return cascade_parts(slope * own, logit(refitted(base, level, slope)), chance, usual)

    @cached_property
    def _weight_of_cascade(self) -> float:
        """How far the model's log-odds move with those of `cascade pd`, for a middling borrower."""
        assert self._cascade_pd is not None
        chances = np.clip(self._deciles(self._cascade_pd), 1e-9, 1 - 1e-9)
        middling = {name: self._deciles(name)[4] for name in self.model.columns}
        X = pd.DataFrame(middling | {self._cascade_pd: chances})
        added = self.model.estimator.estimator_.contributions(X)[self._cascade_pd].to_numpy()
        spread = logit(chances) - logit(chances).mean()
        return max(float(spread @ added / (spread @ spread + 1e-9)), 1e-6)

    def _deciles(self, name: str) -> np.ndarray:
        """Of a feature in training; blanks for one that holds categories."""
        spread = self.model.spreads[1 + self.model.columns.index(name)]
        if not spread["cuts"]:
            return np.full(9, np.nan)
        below = np.cumsum(spread["counts"][:-1])
        places = np.searchsorted(below[:-1] / below[-1], np.arange(1, 10) / 10 - 1e-9)
        return np.array(spread["cuts"]).take(places, mode="clip")

    @property
    def _usual_pd(self) -> float:
        contagion = self.model.pipeline.contagion
        return contagion.priors.rate() if contagion else 0.0

    def _shared_out(self, added: np.ndarray, blame: pd.DataFrame) -> pd.DataFrame:
        """Share what was `added` to each row by each counterparty's hazard beyond the usual.

        A counterparty with several ties to the borrower is described by the strongest.
        """
        excess = (1 - self._usual_pd / blame["counterparty_pd"]).clip(lower=LEAST_BLAME)
        weight, key = blame["share"] * excess + 1e-12, ["row", "counterparty"]
        part = added[blame["row"]] * weight / weight.groupby(blame["row"]).transform("sum")
        summed = part.groupby([blame[column] for column in key]).transform("sum")
        named = blame.assign(contribution=summed).drop_duplicates(key)
        return named.sort_values("contribution", ascending=False, kind="stable")

    def _strongest(self, named: pd.DataFrame, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The contributions and sentences of each row's first counterparties: rows by places."""
        place = named.groupby("row").cumcount()
        named, place = named[place < REASONS], place[place < REASONS]
        added, sentences = np.zeros((rows, REASONS)), np.full((rows, REASONS), "", object)
        churn = self.model.target == "churn"
        added[named["row"], place] = named["contribution"]
        sentences[named["row"], place] = counterparty_sentences(named, self._usual_pd, churn)
        return added, sentences
