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


def adding_up_to(parts: np.ndarray, total: np.ndarray, balanced: bool = True) -> np.ndarray:
    """The parts, adjusted so that each row has its `total`.

    The parts that point towards what is missing grow by the same factor as the others shrink. So
    none changes sign, unless all point away from the total, and a small one stays small. Unless
    `balanced`, the first kind make up all that is missing.

    >>> adding_up_to(np.array([[3.0, 1.0, -2.0]]), np.array([7.0])).round(6).tolist()
    [[6.0, 2.0, -1.0]]
    """
    total, sides = total[:, None], np.maximum([parts, -parts], 0)
    up, down = sides.sum(axis=2, keepdims=True)
    both = np.sqrt(total**2 + 4 * up * down) if balanced else up + down + np.abs(total - up + down)
    sides += TINY * np.abs(parts)
    sides[..., -1] += TINY**2
    raising, lowering = sides / sides.sum(axis=2, keepdims=True)
    return (raising * (both + total) - lowering * (both - total)) / 2


def _either(log_odds: np.ndarray, chance: np.ndarray | float) -> np.ndarray:
    """The log-odds that one of two independent things happens."""
    chance = np.minimum(chance, 1 - TINY)
    return np.log((np.exp(log_odds) + chance) / (1 - chance))
