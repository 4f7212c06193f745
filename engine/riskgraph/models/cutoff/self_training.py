"""Learn from running loans by guessing the outcomes that a model is surest of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskgraph.models.metrics import standard_errors_ahead
from riskgraph.models.rows import CrossFit, Rows

GUESSED_SHARE = 0.5
# The gain in held-out AUC, in standard errors, for which guesses are kept.
CLEAR_GAIN = 1.0

# The slope and intercept of Platt scaling, or None to take probabilities as they are.
Calibration = tuple[float, float] | None


@dataclass(frozen=True)
class Trained:
    """A fitted estimator, its held-out probabilities, and how many guesses it learned from."""

    estimator: Any
    cross_fit: CrossFit
    guesses: int
    calibration: Calibration = None


# Fits on the real outcomes and, if there are any, each fold's guessed ones.
Train = Callable[[Sequence[Rows]], Trained]


def self_trained(train: Train, known: Rows, running: Rows, margin: float = 0) -> Trained:
    """The model taught by its own guesses if it ranks held-out real outcomes clearly better.

    Otherwise the model of real outcomes alone. A fold's guesses come from the model that did not
    see it, and leave out its borrowers, so they cannot carry its outcomes back to it. `margin`
    asks for that many standard errors more.
    """
    plain = train(())
    guesses = []
    for k, model in enumerate(plain.cross_fit.models):
        held = known.borrower[plain.cross_fit.fold == k]
        guesses.append(_guess(model, running.take(~np.isin(running.borrower, held))))
    if not all(guesses):
        return plain
    taught = train(guesses)
    gain = standard_errors_ahead(taught.cross_fit.probability, plain.cross_fit.probability, known)
    return taught if gain >= CLEAR_GAIN + margin else plain


def _guess(model: Callable, running: Rows) -> Rows:
    """Label the riskiest loans defaults and the safest goods, in the proportions expected.

    A fixed bar of confidence would guess no defaults at all where they are rare.
    """
    if not len(running):
        return running
    probability = model(running.frame)
    count = int(GUESSED_SHARE * len(running))
    defaults = round(count * probability.mean())
    safest_first = np.argsort(probability, kind="stable")
    sure = np.append(safest_first[: count - defaults], safest_first[len(running) - defaults :])
    return replace(
        running.take(sure), defaulted=np.repeat([0.0, 1.0], [count - defaults, defaults])
    )
