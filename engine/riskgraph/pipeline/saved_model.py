"""A trained model: everything that scoring needs, as plain JSON that cannot run code."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.intake.settings import Question, Settings
from riskgraph.models.ensemble.saved import SavedCommittee
from riskgraph.models.explaining.referral import Familiar
from riskgraph.pipeline.features import FeaturePipeline
from riskgraph.pipeline.forecaster import Forecaster
from riskgraph.pipeline.view import Date, Target, Visibility
from riskgraph.timeline.asof import defaults_are_dated

if TYPE_CHECKING:
    from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff


def horizon_of(settings: Settings) -> int | None:
    """The months that a pd covers; None where it covers the loan's life."""
    dated = settings.loans.opened is not None or settings.model.scoring == "monitoring"
    return settings.model.horizon_months if dated and defaults_are_dated(settings) else None


@dataclass(frozen=True)
class SavedModel:
    """A model and the way its features are made.

    Attributes
    ----------
    settings
        As they were in training, so that a later edit cannot change what a feature means.
    graph
        Whether training was allowed to use networks.
    pools
        Whether a borrower's open loans share the mean of their pds.
    layers
        The features of `estimator`, in order, each with its criterion layer.
    network_groups
        Those of them that come from the network, each with its group.
    needs
        The columns of the loans and parties that those features are made from.
    estimator_state
        The fitted estimator as plain data, from which `committee` and `estimator` are read.
    forecaster
        Of a loan's return, if the book has that target.
    held_out
        The figures measured on the test rows.
    spreads
        Of the training rows' pd and then of each feature, from which drift is measured.
    familiar
        What training saw, outside which an application is referred. Without it none is.
    """

    target: Target
    as_of: Date
    settings: Settings
    graph: bool
    visibility: Visibility
    pools: bool
    pipeline: FeaturePipeline
    layers: dict[str, str]
    network_groups: dict[str, str]
    needs: list[str]
    estimator_state: dict[str, Any]
    forecaster: Forecaster | None
    held_out: dict[str, Any]
    spreads: list[dict[str, Any]]
    familiar: Familiar | None = None

    @cached_property
    def committee(self) -> SavedCommittee:
        """All that scoring needs of the estimator. It imports no scikit-learn."""
        return SavedCommittee.from_state(self.estimator_state["estimator"])

    @cached_property
    def estimator(self) -> "SemiSupervisedCutoff":
        from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff

        return SemiSupervisedCutoff.from_state(self.estimator_state)

    @property
    def columns(self) -> list[str]:
        return list(self.layers)

    @property
    def scoring(self) -> Question:
        """The question that the model answers. Churn is always forecast for open loans."""
        asked = self.settings.model.scoring or "application"
        return "monitoring" if self.target == "churn" else asked

    @property
    def horizon_months(self) -> int | None:
        """The months that its pd covers; None where it covers the loan's life."""
        churn = self.target == "churn"
        return self.settings.model.horizon_months if churn else horizon_of(self.settings)

    def stamp(self, date: Date) -> dict[str, Any]:
        """What a score as of `date` says of itself: its model, question, horizon and date."""
        return {
            "model": self.version,
            "scoring": self.scoring,
            "horizon_months": self.horizon_months,
            "as_of": date and f"{date:%Y-%m-%d}",
        }

    def reading(self, today: Settings) -> Settings:
        """The settings to measure features with: those of training, with today's export date."""
        model = self.settings.model.model_copy(update={"exported": today.model.exported})
        return self.settings.model_copy(update={"model": model})

    def check_date(self, date: Date) -> None:
        """Refuse to work as of a date whose future the model has seen."""
        if self.as_of is not None and date is not None and date < self.as_of:
            raise InputError(
                f"The current model was trained as of {self.as_of:%Y-%m-%d} and has seen what "
                f"came after {date:%Y-%m-%d}; run `riskgraph train --as-of {date:%Y-%m-%d}` first."
            )

    @cached_property
    def version(self) -> str:
        """The as-of date and a digest of the contents: the same training gives the same name."""
        digest = hashlib.sha256(json.dumps(self.to_state()).encode()).hexdigest()[:10]
        return digest if self.as_of is None else f"{self.as_of:%Y%m%d}-{digest}"

    def to_state(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "as_of": None if self.as_of is None else f"{self.as_of:%Y-%m-%d}",
            "settings": self.settings.model_dump(mode="json", by_alias=True),
            "graph": self.graph,
            "sight": asdict(self.visibility),
            "pools": self.pools,
            "design": self.pipeline.to_state(),
            "layers": self.layers,
            "network_groups": self.network_groups,
            "needs": self.needs,
            "estimator": self.estimator_state,
            "forecaster": self.forecaster and self.forecaster.to_state(),
            "held_out": self.held_out,
            "spreads": self.spreads,
            "familiar": self.familiar and asdict(self.familiar),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], version: str) -> Self:
        parts = {
            "as_of": state["as_of"] and pd.Timestamp(state["as_of"]).as_unit("s"),
            "settings": Settings.model_validate(state["settings"]),
            "visibility": Visibility(**state["sight"]),
            "pipeline": FeaturePipeline.from_state(state["design"]),
            "estimator_state": state["estimator"],
            "familiar": state["familiar"] and Familiar(**state["familiar"]),
            "forecaster": state["forecaster"] and Forecaster.from_state(state["forecaster"]),
        }
        renamed = ("sight", "design", "estimator")
        plain = {name: value for name, value in state.items() if name not in renamed}
        model = cls(**plain | parts)
        # A model keeps its name in later releases, whatever they would write for it.
        vars(model)["version"] = version
        return model
