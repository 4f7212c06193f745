"""The estimator that the settings ask for, fitted on a sample."""

from collections.abc import Collection, Mapping
from functools import partial

import pandas as pd

from riskgraph.intake.settings import Settings
from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.ensemble.voting import VotingEnsemble
from riskgraph.pipeline.directions import among, binner_for
from riskgraph.pipeline.training.sample import Sample


def fit_estimator(
    X: pd.DataFrame,
    sample: Sample,
    settings: Settings,
    held_out: bool,
    monotone: Mapping[str, str],
    combinable: Collection[str] = (),
) -> SemiSupervisedCutoff:
    """Fit on the training rows if the test is to be `held_out`, and else on all rows."""
    model = settings.model
    points = partial(Scorecard, **settings.scorecard.model_dump())
    votes = partial(VotingEnsemble, combine=[name for name in X if name in combinable])
    kind = points if model.kind == "scorecard" else votes
    estimator = kind(
        binner=binner_for(X.columns, settings),
        default_rate=model.default_rate,
        random_state=model.seed,
        monotone=among(monotone, X.columns),
    )
    used = sample.fitted_on(held_out)
    rows = sample.seen(held_out).loc[used, ["label", "weight", "borrower"]]
    cutoff = SemiSupervisedCutoff(estimator, model.cost_ratio, random_state=model.seed)
    return cutoff.fit(X.loc[rows.index], *(column.to_numpy() for _, column in rows.items()))
