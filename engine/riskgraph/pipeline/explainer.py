"""What is worked out once from a saved model, so that its scores can be taken apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import logit

from riskgraph.features.wording import own_phrase
from riskgraph.models.ensemble.ranks import Coding
from riskgraph.models.explaining.phrases import Phrase, spoken
from riskgraph.models.explaining.scales import combined, scaled
from riskgraph.network.wording import network_name, network_phrase
from riskgraph.pipeline.columns import arrays
from riskgraph.pipeline.contagion import CASCADE_PD
from riskgraph.pipeline.drivers import CascadeShare, Reasoner
from riskgraph.pipeline.saved_model import SavedModel

if TYPE_CHECKING:
    from riskgraph.models.reasons import Importance

CONTAGION = "contagion"
# Importance is measured on at most this many rows.
MOST_FOR_IMPORTANCE = 2_000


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
        phrases = {name: self._phrase(name) for name in names if name != self._cascade_pd}
        for each in self.model.committee.combinations:
            phrases[each.name] = scaled(combined(each, phrases), self._codings[each.name])
        return phrases

    @cached_property
    def reasoner(self) -> Reasoner:
        """All that is needed to take scores apart, as plain data."""
        model, contagion, cascade = self.model, self.model.pipeline.contagion, None
        if self._cascade_pd:
            assert contagion is not None
            used = self._contagion in model.network_groups
            usual = float(self._deciles(self._contagion)[4]) if used else 0.0
            risk, weight = contagion.own_risk, self._weight_of_cascade
            cascade = CascadeShare(self._cascade_pd, self._contagion, used, usual, weight, risk)
        usual_pd = contagion.priors.rate() if contagion else 0.0
        groups, churn = model.pipeline.groupings.sources, model.target == "churn"
        return Reasoner(self.phrases, model.pipeline.own, groups, cascade, usual_pd, churn)

    def importance(
        self, X: pd.DataFrame, values: pd.DataFrame, borrowers: pd.Series, layers: Mapping[str, str]
    ) -> "Importance":
        """The importance of features, on a fixed sample of the rows."""
        from riskgraph.models.reasons import all_layers, importance_of, sub_features

        X = X.sample(min(len(X), MOST_FOR_IMPORTANCE), random_state=0)
        given = self.model.estimator.estimator_.contributions(X)
        seen = arrays(values.loc[X.index]) | arrays(X)
        parts = self.reasoner.handed_back(arrays(given), seen, borrowers.loc[X.index].to_numpy())
        contributions = pd.DataFrame(parts, X.index)
        estimator = self.model.estimator
        return importance_of(
            contributions, sub_features(estimator, X), all_layers(estimator, layers)
        )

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

    @cached_property
    def _codings(self) -> dict[str, Coding]:
        """How the estimator reads each feature or, failing that, how the priors do."""
        contagion = self.model.pipeline.contagion
        ranks = contagion and contagion.priors.ranks
        own = ranks.codings if ranks else {}
        seen = self.model.committee.ranks.codings
        return seen | own | {name: coding for name, coding in seen.items() if coding.knots}

    @cached_property
    def _cascade_pd(self) -> str | None:
        """The name of `cascade pd` among the model's features, if it is one."""
        name = network_name(CASCADE_PD, self.model.pipeline.own)
        return name if name in self.model.network_groups else None

    @property
    def _contagion(self) -> str:
        return network_name(CONTAGION, self.model.pipeline.own)

    @cached_property
    def _weight_of_cascade(self) -> float:
        """How far the model's log-odds move with those of `cascade pd`, for a middling borrower."""
        assert self._cascade_pd is not None
        chances = np.clip(self._deciles(self._cascade_pd), 1e-9, 1 - 1e-9)
        middling = {name: self._deciles(name)[4] for name in self.model.columns}
        X = arrays(pd.DataFrame(middling | {self._cascade_pd: chances}))
        committee = self.model.committee
        X |= {each.name: each.values(X) for each in committee.combinations}
        parts = committee.vote.cast(X, len(chances)).contributions
        added = parts[:, committee.vote.names.index(self._cascade_pd)]
        if not added.any():  # Nothing is handed back from a feature that has no effect.
            return 0.0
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
