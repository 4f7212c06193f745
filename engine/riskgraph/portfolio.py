"""The commands, for Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.timeline.asof import DateLike

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience

    from riskgraph.pipeline.network_tables import NetworkTables
    from riskgraph.pipeline.view import Target
    from riskgraph.workflows.explain import Explanation
    from riskgraph.workflows.load import LoadResult
    from riskgraph.workflows.refresh import Refresh
    from riskgraph.workflows.stress import Stress
    from riskgraph.workflows.train import Training

PathName = str | PathLike[str]


class Portfolio:
    """A project folder, which holds riskgraph.toml. Each method does what its command does."""

    def __init__(self, folder: PathName = ".") -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is not a folder.")

    def __repr__(self) -> str:
        return f"Portfolio({str(self.folder)!r})"

    def load(
        self, *, prune: bool = False, replace: bool = False, adopt: str | None = None
    ) -> "LoadResult":
        """Bring the book up to date with the configured files."""
        from riskgraph.workflows.load import load

        return load(self.folder, prune, replace, adopt)

    def train(
        self,
        as_of: DateLike | None = None,
        *,
        graph: bool = True,
        export: PathName | None = None,
        scorecard: PathName | None = None,
        target: "Target" = "default",
    ) -> "Training":
        """Fit, validate and save a model, and write report.html."""
        from riskgraph.workflows.train import train

        return train(self.folder, as_of, graph, _path(export), target, _path(scorecard))

    def score(
        self,
        applications: PathName | pd.DataFrame | None = None,
        as_of: DateLike | None = None,
        *,
        out: PathName | None = None,
        target: "Target" = "default",
    ) -> pd.DataFrame:
        """The scores of the loans with no outcome yet, or of new applications."""
        from riskgraph.workflows.score import score

        data = applications if isinstance(applications, pd.DataFrame) else _path(applications)
        return score(self.folder, data, as_of, _path(out), target).scores

    def explain(
        self, loan: str | int, as_of: DateLike | None = None, *, target: "Target" = "default"
    ) -> "Explanation":
        """One score: its sub-features, votes and the counterparties behind it."""
        from riskgraph.workflows.explain import explain

        return explain(self.folder, str(loan), as_of, target)

    def stress(
        self,
        *parties: str | int | list[str],
        as_of: DateLike | None = None,
        out: PathName | None = None,
        rank: int = 0,
        correlation: float | None = None,
    ) -> "Stress":
        """What happens if these parties fail; with `rank`, whose failure would cost most."""
        from riskgraph.workflows.stress import stress

        listed = [party if pd.api.types.is_list_like(party) else [party] for party in parties]
        failed = [str(party) for party in chain.from_iterable(listed)]  # type: ignore[arg-type]
        return stress(self.folder, failed, as_of, _path(out), rank, correlation)

    def refresh(
        self, as_of: DateLike | None = None, *, retrain: bool = False, out: PathName | None = None
    ) -> "Refresh":
        """Load what is new, rescore, and report what changed."""
        from riskgraph.workflows.refresh import refresh

        return refresh(self.folder, as_of, retrain, _path(out))

    def network(self, as_of: DateLike | None = None) -> "NetworkTables":
        """The parties, ties and counterparty risks that the current model sees."""
        from riskgraph.pipeline.scorer import open_scorer

        with open_scorer(self.folder, as_of) as scorer:
            if scorer.contagion is None:
                raise InputError("The current model was trained without payments or links.")
            return scorer.network_tables(scorer.view.date)

    @contextmanager
    def graph(self) -> Iterator["GraphDataScience"]:
        """A Graph Data Science client on the book, for queries and algorithms of your own."""
        from riskgraph.store.connection import connect

        with connect(self.folder) as db:
            yield db.gds

    def history(self) -> pd.DataFrame:
        """Every stored score, with its `as_of` date and its `model`."""
        from riskgraph.workflows.score import score_history

        return score_history(self.folder)

    def models(self) -> pd.DataFrame:
        """The saved models, oldest first."""
        from riskgraph.workflows.models import list_models

        return list_models(self.folder)

    def rollback(self, model: str | None = None) -> str:
        """Bring back the model before the current one, or the one named; return its name."""
        from riskgraph.workflows.models import roll_back

        return roll_back(self.folder, model)


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name)
