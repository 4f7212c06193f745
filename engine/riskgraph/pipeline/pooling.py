"""One pd for all of a borrower's loans, where they default together."""

import numpy as np
import pandas as pd

from riskgraph.intake.settings import Settings


def shares_pd(settings: Settings) -> bool:
    """Whether a borrower's loans default together over one period, and so have one pd.

    Loans that are each seen from their own opening do not, as their horizons differ.
    """
    together = settings.model.scoring == "monitoring" or settings.loans.opened is None
    return together and settings.default is not None and settings.default.level == "borrower"


def pooled(probability: np.ndarray, keys: list[pd.Series], shared: bool) -> np.ndarray:
    """The mean pd of the rows with the same keys if it is `shared`, else each row's own."""
    if not shared:
        return probability
    return pd.Series(probability, index=keys[0].index).groupby(keys).transform("mean").to_numpy()
