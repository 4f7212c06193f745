"""Handing the contribution of a feature that sums up others back to what it sums up."""

import numpy as np

TINY = 1e-9


def cascade_parts(
    own: np.ndarray,
    usual_own: np.ndarray,
    contagion: np.ndarray,
    usual_contagion: float,
) -> np.ndarray:
    """What each own feature, and lastly contagion, adds to the log-odds of the cascade pd.

    `own` is what each feature adds to `usual_own`, the log-odds of failing by oneself. Either
    kind of failure is enough, so the two do not add up in log-odds: each gets its Shapley value
    against a usual borrower, and own features share theirs in proportion.
    """
    total = own.sum(axis=1)
    total = np.where(np.abs(total) < 1e-6, 1e-6, total)
    neither, network, alone, both = (
        _either(usual_own + shift, chance)
        for shift in (0, total)
        for chance in (usual_contagion, contagion)
    )
    by_itself = (alone - neither + both - network) / 2
    return np.column_stack([own * (by_itself / total)[:, None], both - neither - by_itself])


def adding_up_to(parts: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The parts, adjusted so that each row has its `total`.

    What is missing goes to the parts that point its way, by their size, so that none changes
    sign. Only if there are none does it go to the others.

    >>> adding_up_to(np.array([[3.0, 1.0, -2.0]]), np.array([4.0])).round(6).tolist()
    [[4.5, 1.5, -2.0]]
    """
    missing = (total - parts.sum(axis=1))[:, None]
    weights = np.maximum(parts * np.sign(missing), 0) + TINY * np.abs(parts)
    weights[:, -1] += TINY**2
    return parts + missing * weights / weights.sum(axis=1, keepdims=True)


def _either(log_odds: np.ndarray, chance: np.ndarray | float) -> np.ndarray:
    """The log-odds that one of two independent things happens."""
    chance = np.minimum(chance, 1 - TINY)
    return np.log((np.exp(log_odds) + chance) / (1 - chance))
