"""The estimator that the settings ask for, fitted on a sample."""

import pandas as pd

from riskgraph.intake.settings import Settings
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.cutoff.semi_supervised import SemiSupervisedCutoff
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.ensemble.voting import VotingEnsemble
from riskgraph.pipeline.training.sample import Sample


def fit_estimator(
    X: pd.DataFrame, sample: Sample, settings: Settings, held_out: bool
) -> SemiSupervisedCutoff:
    """Fit on the training rows if the test is to be `held_out`, and else on all rows."""
    model, codes = settings.model, settings.model.special_codes
    if isinstance(codes, dict):
        codes = {name: values for name, values in codes.items() if name in X}
    fixed = {name: bins for name, bins in settings.bins.items() if name in X}
    kind = Scorecard if model.kind == "scorecard" else VotingEnsemble
    estimator = kind(
        binner=SubFeatureBinner(special_codes=codes or None, fixed_bins=fixed or None),
        default_rate=model.default_rate,
        random_state=model.seed,
    )
    used = sample.fitted_on(held_out)
    rows, label = sample.rows[used], sample.labels(held_out)[used]
    cutoff = SemiSupervisedCutoff(estimator, model.cost_ratio, random_state=model.seed)
    return cutoff.fit(X[used], label, rows["weight"].to_numpy(), rows["borrower"].to_numpy())
