"""The saved forecast of a loan's return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from riskgraph.models.returns import ReturnModel
from riskgraph.pipeline.features import saved_similarity

if TYPE_CHECKING:
    from riskgraph.network.similarity.features import SimilarityFeatures


@dataclass(frozen=True)
class Forecaster:
    """The chosen model, with the network that it reads, if any."""

    columns: list[str]
    model: ReturnModel
    similarity: "SimilarityFeatures | None"

    def predict(self, values: pd.DataFrame, loans: pd.Series) -> np.ndarray:
        """Each row's expected return, in the unit of the return column."""
        return self.model.predict(with_similarity(values[self.columns], loans, self.similarity))

    def to_state(self) -> dict[str, Any]:
        similarity = self.similarity.to_state() if self.similarity else None
        return {"columns": self.columns, "model": self.model.to_state(), "similarity": similarity}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        similarity = saved_similarity(state["similarity"])
        return cls(state["columns"], ReturnModel.from_state(state["model"]), similarity)


def with_similarity(
    values: pd.DataFrame, loans: pd.Series, similarity: "SimilarityFeatures | None"
) -> pd.DataFrame:
    return values.assign(**similarity.transform(values, loans)) if similarity else values
