"""Why a loan got its score, and what drives the scores of a whole book.

Each function takes a fitted `VotingEnsemble` or `Scorecard`, or a `SemiSupervisedCutoff` of one.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from riskgraph.errors import InputError
from riskgraph.models.binning.bins import Intervals
from riskgraph.models.ensemble.committee import Committee
from riskgraph.models.explaining.phrases import Phrase
from riskgraph.models.explaining.scales import combined, scaled
from riskgraph.models.explaining.wording import Wording
from riskgraph.models.raw_values import as_numbers, as_weights

OTHER_LAYER = "other"


class Importance(NamedTuple):
    """Three tables, largest first, whose `share` columns each add up to 1."""

    sub_features: pd.DataFrame
    features: pd.DataFrame
    layers: pd.DataFrame


def adverse_reasons(model: Any, X: Any, count: int = 4) -> pd.DataFrame:
    """The features that raised each loan's pd most, in words.

    Parameters
    ----------
    model : VotingEnsemble, Scorecard or SemiSupervisedCutoff
    X : DataFrame or array of shape (n_loans, n_features)
    count : int, default=4
        The most reasons to give for a loan.

    Returns
    -------
    DataFrame
        `reason_1`, `reason_2` and so on, strongest first; blank where there are fewer.

    Examples
    --------
    >>> from riskgraph.models.ensemble.scorecard import Scorecard
    >>> X = pd.DataFrame({"guarantors": [0] * 200 + [1] * 200})
    >>> model = Scorecard().fit(X, [1] * 60 + [0] * 140 + [1] * 10 + [0] * 190)
    >>> adverse_reasons(model, X[:1]).loc[0, "reason_1"]
    'Guarantors is 0'
    """
    committee = _committee(model)
    frame, codings = committee.with_combinations(X), committee._ranks.codings
    phrases = {name: Phrase.of_column(name) for name in frame}
    phrases |= {each.name: combined(each, phrases) for each in committee._combinations}
    wording = Wording({name: scaled(phrases[name], codings[name]) for name in frame})
    values = [
        as_numbers(column, bins.kind) if isinstance(bins, Intervals) else column.to_numpy()
        for (_, column), bins in zip(frame.items(), (c.bins for c in codings.values()), strict=True)
    ]
    rejected = committee.predict_proba(X)[:, 1] >= committee.cutoff_
    reasons = wording.reasons(committee.contributions(X).to_numpy(), values, rejected, count)
    return reasons_table(reasons, frame.index)


def reasons_table(reasons: np.ndarray, index: pd.Index) -> pd.DataFrame:
    """An array of reasons as the columns `reason_1`, `reason_2` and so on."""
    names = [f"reason_{place + 1}" for place in range(reasons.shape[1])]
    return pd.DataFrame(reasons, index=index, columns=names, dtype="str")


def breakdown(model: Any, X: Any) -> pd.DataFrame:
    """What each feature adds to one loan's log-odds of default.

    Parameters
    ----------
    model : VotingEnsemble, Scorecard or SemiSupervisedCutoff
    X : DataFrame or array of shape (1, n_features)

    Returns
    -------
    DataFrame
        `feature`, `value`, `sub_feature` and `contribution`, most adverse first. The contributions
        and `attrs["base"]` add up to the log-odds of the loan's pd.

    Examples
    --------
    >>> from riskgraph.models.ensemble.scorecard import Scorecard
    >>> X = pd.DataFrame({"guarantors": [0] * 200 + [1] * 200})
    >>> model = Scorecard().fit(X, [1] * 60 + [0] * 140 + [1] * 10 + [0] * 190)
    >>> breakdown(model, X[:1])["sub_feature"].tolist()
    ['guarantors < 1']
    """
    committee = _committee(model)
    frame = committee.with_combinations(X)
    if len(frame) != 1:
        raise InputError(f"A breakdown is of one loan, but X has {len(frame)} rows.")
    bins = sub_features(committee, X).values()
    table = pd.DataFrame(
        {
            "feature": frame.columns,
            "value": frame.astype(object).to_numpy()[0],
            "sub_feature": [labels[codes[0]] for labels, codes in bins],
            "contribution": committee.contributions(X).to_numpy()[0],
        }
    )
    table = _largest_first(table, "contribution")
    table.attrs["base"] = float(committee.base_log_odds(X)[0])
    return table


def importance(
    model: Any, X: Any, layers: Mapping[str, str], sample_weight: ArrayLike | None = None
) -> Importance:
    """Shares of the mean absolute contribution on X, by sub-feature, feature and criterion layer.

    Parameters
    ----------
    model : VotingEnsemble, Scorecard or SemiSupervisedCutoff
    X : DataFrame or array of shape (n_loans, n_features)
    layers : mapping of str to str
        The layer of each feature; the rest are in "other".
    sample_weight : array of shape (n_loans,), optional

    Returns
    -------
    Importance
        The tables `sub_features`, `features` and `layers`. A sub-feature also has the `rows_share`
        that fall in it, and its `effect`: their mean contribution, in log-odds.

    Examples
    --------
    >>> from riskgraph.models.ensemble.scorecard import Scorecard
    >>> X = pd.DataFrame({"guarantors": [0] * 200 + [1] * 200})
    >>> model = Scorecard().fit(X, [1] * 60 + [0] * 140 + [1] * 10 + [0] * 190)
    >>> importance(model, X, {"guarantors": "security"}).layers.round(2).to_numpy().tolist()
    [['security', 1.0]]
    """
    committee = _committee(model)
    contributions = committee.contributions(X)
    weight = as_weights(sample_weight, len(contributions))
    return importance_of(contributions, sub_features(model, X), all_layers(model, layers), weight)


def all_layers(model: Any, layers: Mapping[str, str]) -> dict[str, str]:
    """The layers, with each difference or ratio in that of its first feature."""
    found = _committee(model)._combinations
    return {each.name: layers.get(each.first, OTHER_LAYER) for each in found} | dict(layers)


def sub_features(model: Any, X: Any) -> dict[str, tuple[list[str], np.ndarray]]:
    """For each feature, the labels of its bins and the bin of each row."""
    committee = _committee(model)
    frame, binner = committee.with_combinations(X), committee.binner_
    columns = zip(frame.columns, binner.codes(frame).T, strict=True)
    return {name: (binner.labels(name), codes) for name, codes in columns}


def importance_of(
    contributions: pd.DataFrame,
    binned: Mapping[str, tuple[list[str], np.ndarray]],
    layers: Mapping[str, str],
    weight: np.ndarray | None = None,
) -> Importance:
    """The importance of given contributions. A feature that is not `binned` is one sub-feature."""
    weight = np.ones(len(contributions)) if weight is None else weight
    whole = np.zeros(len(contributions), int)
    bins = pd.concat(
        _by_bin(*binned.get(str(name), ([str(name)], whole)), column.to_numpy(), weight).assign(
            feature=name, layer=layers.get(str(name), OTHER_LAYER)
        )
        for name, column in contributions.items()
    )
    # In a model that found nothing, no feature matters more than another.
    size = bins["size"] if bins["size"].any() else bins["rows_share"]
    bins["share"] = size.to_numpy() / size.sum()
    return Importance(
        _largest_first(bins[["sub_feature", "feature", "layer", "share", "effect", "rows_share"]]),
        _largest_first(bins.groupby(["feature", "layer"], as_index=False)["share"].sum()),
        _largest_first(bins.groupby("layer", as_index=False)["share"].sum()),
    )


def _committee(model: Any) -> Committee:
    check_is_fitted(model)
    committee = getattr(model, "estimator_", model)
    if not isinstance(committee, Committee):
        raise InputError(
            f"A {type(committee).__name__} gives no reasons; use a VotingEnsemble or Scorecard."
        )
    return committee


def _by_bin(
    labels: list[str], codes: np.ndarray, contribution: np.ndarray, weight: np.ndarray
) -> pd.DataFrame:
    rows, signed, size = (
        np.bincount(codes, weight * values, len(labels))
        for values in (1, contribution, np.abs(contribution))
    )
    table = pd.DataFrame({"sub_feature": labels, "rows": rows, "signed": signed, "size": size})
    table = table[rows > 0]
    return table.assign(
        effect=table["signed"] / table["rows"], rows_share=table["rows"] / weight.sum()
    )


def _largest_first(table: pd.DataFrame, by: str = "share") -> pd.DataFrame:
    return table.sort_values(by, ascending=False, kind="stable", ignore_index=True)
