"""One pd for all of a borrower's loans, where they default together."""

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Settings


def shares_pd(settings: Settings) -> bool:
    """Whether a borrower's loans default together, and so have one pd."""
    return settings.default is not None and settings.default.level == "borrower"


def pooled(probability: np.ndarray, keys: list[pd.Series], settings: Settings) -> np.ndarray:
    """The mean pd of the rows with the same keys where loans share one, else each row's own."""
    if not shares_pd(settings):
        return probability
    return pd.Series(probability, index=keys[0].index).groupby(keys).transform("mean").to_numpy()
