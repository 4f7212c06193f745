"""Compare models of returns, with and without a network, and keep the one that validates best."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Settings
from riskgraph.models.metrics import Estimate, mean_draws
from riskgraph.models.returns import BOOSTED, LINEAR, MEAN, ReturnModel, fit_models
from riskgraph.network.similarity.distance import DistanceNetwork
from riskgraph.network.similarity.features import SimilarityFeatures, chosen_columns, factor_network
from riskgraph.pipeline.forecaster import Forecaster, with_similarity
from riskgraph.progress import log
from riskgraph.store.connection import Database
from riskgraph.timeline.asof import maturity
from riskgraph.timeline.loan_status import UNLABELLED
from riskgraph.timeline.splits import TEST_SHARES, Split, folds, lottery, validation_folds

NO_NETWORK = "none"
FEWEST_TO_TRAIN = 40
FEWEST_TO_TEST = 10
# Larger books are sampled: this many loans to fit or test on, and this many in a network.
MOST_LOANS = 30_000
MOST_IN_NETWORK = 5_000
PENALTY_FOLDS = 5


@dataclass(frozen=True)
class ReturnStudy:
    """What each model achieved, and the one to score with.

    Attributes:
        table: By rising test error: `model`, `network`, `validation_mse`, `test_mse` with its 95%
            interval from `low` to `high`, its `gain` over the mean alone with the interval from
            `gain_low` to `gain_high`, and whether it was `chosen`.
        method: How the test loans were held out, in words.
    """

    table: pd.DataFrame
    forecaster: Forecaster
    method: str
    train_loans: int
    test_loans: int
    notes: list[str]

    def summary(self) -> str:
        chosen = self.table[self.table["chosen"]].iloc[0]
        baseline = self.table["test_mse"][self.table["model"] == MEAN].iloc[0]
        network = "no" if chosen["network"] == NO_NETWORK else f"the {chosen['network']}"
        return (
            f"Returns: {chosen['model']} with {network} network was chosen on validation. Its mean "
            f"squared error on {self.test_loans:,} test loans ({self.method}) is "
            f"{chosen['test_mse']:.4g} (95% interval {chosen['low']:.4g} to {chosen['high']:.4g}), "
            f"against {baseline:.4g} for the mean alone."
        )


def study_returns(
    db: Database,
    rows: pd.DataFrame,
    values: pd.DataFrame,
    split: Split,
    settings: Settings,
    graph: bool = True,
) -> ReturnStudy | None:
    """Run the comparison on the loans whose return is known; None if they are too few."""
    rows = rows.assign(train=split.train, test=split.test).reset_index(drop=True)
    known, method = _held_out(_known_returns(rows), split, settings)
    if not _enough(known) or values.columns.empty:
        log.warning(
            f"Returns are not forecast: {len(known):,} loans have a known return and a horizon "
            f"that has passed, where {FEWEST_TO_TRAIN} are needed to train and {FEWEST_TO_TEST} "
            "more to test, with at least one feature."
        )
        return None
    fitter = _ReturnFitter(db, values.reset_index(drop=True), settings, graph)
    train, test = (fitter.sampled(known[known[part]], MOST_LOANS) for part in ("train", "test"))
    compared = [fitter.compare(network, train, test) for network in fitter.networks]
    table = _ranked(pd.concat(compared, ignore_index=True), test["borrower"])
    name, network = table.loc[table["chosen"], ["model", "network"]].iloc[0]
    forecaster = fitter.refit(name, network, fitter.sampled(known, MOST_LOANS))
    return ReturnStudy(table, forecaster, method, len(train), len(test), _notes(known, fitter))


def _known_returns(rows: pd.DataFrame) -> pd.DataFrame:
    """Each loan's first row, in order of id, if its return is known and its horizon has passed.

    Loans that end early are prepaid or in default, so their returns would mislead until the rest
    of their cohort is in. A loan has one return, so a second row could carry it into the test.
    """
    first = rows.sort_values(["id", "moment"]).drop_duplicates("id")
    return first[(first["label"] != UNLABELLED) & np.isfinite(first["return"].astype(float))]


def _enough(known: pd.DataFrame) -> bool:
    return known["train"].sum() >= FEWEST_TO_TRAIN and known["test"].sum() >= FEWEST_TO_TEST


def _held_out(known: pd.DataFrame, split: Split, settings: Settings) -> tuple[pd.DataFrame, str]:
    """The loans marked `train` and `test`, and how that was done, in words."""
    if not _enough(known):
        test = lottery(known["borrower"], settings.model.seed, "test") < TEST_SHARES[0]
        method = "by borrower; not out of time, as too few returns are known on one side"
        return known.assign(train=~test, test=test), method
    # The horizon of a default may be shorter than the life over which a return is earned.
    status = known[known["train"]].reindex(columns=["opened", "closed", "term"])
    if split.out_of_time and status["opened"].notna().any():
        start = known["moment"][known["test"]].min()
        ended = status["closed"].astype(status["opened"].dtype).fillna(maturity(status, settings))
        if running := int((ended > start).sum()):
            return known, (
                f"opened from {start:%Y-%m-%d}; not out of time, as {running:,} training loans "
                "were still running then"
            )
    return known, split.method


@dataclass(frozen=True)
class _ReturnFitter:
    """Fits models of returns on given loans, whose index gives their rows in `values`."""

    db: Database
    values: pd.DataFrame
    settings: Settings
    graph: bool

    @property
    def networks(self) -> list[str]:
        numeric = chosen_columns(self.values, self.settings.factor_network)
        return [NO_NETWORK, "distance", "factor"] if numeric and self.graph else [NO_NETWORK]

    def sampled(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        lots = lottery(rows["id"], self.settings.model.seed, "returns")
        return rows.iloc[np.sort(np.argsort(lots)[:most])]

    def compare(self, network: str, train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
        """A row for each model with this network: its validation error and its test `errors`."""
        names = [MEAN, *LINEAR, BOOSTED] if network == NO_NETWORK else list(LINEAR)
        # A network reads no returns, so one serves all the rounds of validation.
        similarity = self._similarity(network, train)
        seen, unseen = (self._features(rows, similarity) for rows in (train, test))
        rounds, judged, _ = validation_folds(train, self.settings.model.seed)
        validation = [
            _errors(self._fit(names, train[fit], seen[fit]), train[held], seen[held])
            for fit, held in ((fit, judged == number) for number, fit in enumerate(rounds))
            if fit.any() and held.any()
        ]
        errors = _errors(self._fit(names, train, seen), test, unseen)
        mse = np.hstack(validation).mean(axis=1) if validation else np.nan
        found = {"model": names, "network": network, "validation_mse": mse, "errors": list(errors)}
        return pd.DataFrame(found)

    def refit(self, name: str, network: str, rows: pd.DataFrame) -> Forecaster:
        similarity = self._similarity(network, rows)
        (model,) = self._fit([name], rows, self._features(rows, similarity))
        return Forecaster(list(self.values.columns), model, similarity)

    def _similarity(self, network: str, rows: pd.DataFrame) -> SimilarityFeatures | None:
        if network == NO_NETWORK:
            return None
        section, rows = self.settings.factor_network, self.sampled(rows, MOST_IN_NETWORK)
        unfitted = factor_network(section) if network == "factor" else DistanceNetwork()
        values = self.values.loc[rows.index, chosen_columns(self.values, section)]
        return SimilarityFeatures.fit(
            self.db, values, rows["id"], unfitted, self.settings.model.seed
        )

    def _features(self, rows: pd.DataFrame, similarity: SimilarityFeatures | None) -> pd.DataFrame:
        return with_similarity(self.values.loc[rows.index], rows["id"], similarity)

    def _fit(self, names: list[str], rows: pd.DataFrame, frame: pd.DataFrame) -> list[ReturnModel]:
        seed = self.settings.model.seed
        fold = folds(rows["borrower"], PENALTY_FOLDS, seed)
        return fit_models(names, frame, rows["return"].to_numpy(float), fold, seed)


def _errors(models: list[ReturnModel], rows: pd.DataFrame, frame: pd.DataFrame) -> np.ndarray:
    """Squared errors, with a row for each model. The models must share one coding of features."""
    matrix = models[0].ranks.matrix(frame)
    return np.square(
        [model.predict_coded(matrix) - rows["return"].to_numpy(float) for model in models]
    )


def _ranked(compared: pd.DataFrame, borrowers: pd.Series) -> pd.DataFrame:
    """The table of a study. `compared` starts with the mean alone, and the earlier wins a tie."""
    draws = mean_draws(np.stack(compared["errors"].tolist()), borrowers)
    table = compared.drop(columns="errors")
    for columns, figures in (
        (["test_mse", "low", "high"], draws),
        (["gain", "gain_low", "gain_high"], draws[0] - draws),
    ):
        table[columns] = [(each.value, each.low, each.high) for each in map(Estimate.of, figures)]
    validation = table["validation_mse"].fillna(np.inf)
    table["chosen"] = table.index == (validation <= validation.min() * (1 + 1e-9)).idxmax()
    return table.sort_values("test_mse", kind="stable", ignore_index=True)


def _notes(known: pd.DataFrame, fitter: _ReturnFitter) -> list[str]:
    limits = {MOST_LOANS: "Return models were fitted and tested"}
    if len(fitter.networks) > 1:
        limits[MOST_IN_NETWORK] = "The networks for returns were built"
    return [
        f"{done} on samples of at most {most:,} of the {len(known):,} loans with a known return."
        for most, done in limits.items()
        if len(known) > most
    ]
