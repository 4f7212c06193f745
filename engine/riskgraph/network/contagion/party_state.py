"""The cascade's inputs: each party's prior and default status, and past cases to learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskgraph.network.snapshot import Snapshot


@dataclass(frozen=True)
class PartyState:
    """Each party's prior, default status and traits, in the order of `snapshot.parties`.

    Attributes:
        prior: Its pd over the horizon from its own features; a base rate if it has no loan.
        failed_months: Months since its present default began; NaN if it is not in default.
        traits: Numeric attributes, such as company age, on any scale; NaN where unknown.
        safe: Whether it is taken never to fail, as the tax office is; by default nobody is.
        silent: Whether it has no loan to judge it by, and has stopped paying everyone.
    """

    prior: np.ndarray
    failed_months: np.ndarray
    traits: pd.DataFrame
    safe: np.ndarray | np.bool_ = np.False_
    silent: np.ndarray | np.bool_ = np.False_

    def __post_init__(self) -> None:
        if not len(self.prior) == len(self.failed_months) == len(self.traits):
            raise ValueError("prior, failed_months and traits must have a row for each party.")
        prior = self.prior[~self.failed]
        if not np.all((prior >= 0) & (prior <= 1)) or np.any(self.failed_months < 0):
            raise ValueError("Priors must be from 0 to 1, and no default can lie in the future.")

    @property
    def failed(self) -> np.ndarray:
        return ~np.isnan(self.failed_months)

    @property
    def at_risk(self) -> np.ndarray:
        """Whether each party may yet fail."""
        return ~self.failed & ~self.safe

    @property
    def log_odds(self) -> np.ndarray:
        """The log odds of the prior; 0 for defaulters, whose prior is never used."""
        prior = np.where(self.failed, 0.5, self.prior).clip(1e-9, 1 - 1e-9)
        return np.log(prior / (1 - prior))


@dataclass(frozen=True)
class Case:
    """A past snapshot, the state of its parties, and which of them went on to default.

    Attributes:
        label: 1 for a party that defaulted within the horizon, 0 for one that did not, else -1.
        open_share: The share of the horizon before its last loan matures.
    """

    snapshot: Snapshot
    state: PartyState
    label: np.ndarray
    open_share: np.ndarray | float = 1.0

    @property
    def labelled(self) -> np.ndarray:
        """Whether each party can be learned from: it has a label and may yet fail."""
        return (self.label >= 0) & self.state.at_risk
