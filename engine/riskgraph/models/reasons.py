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
from riskgraph.models.binning.binner import SubFeatureBinner
from riskgraph.models.binning.bins import Intervals
from riskgraph.models.ensemble.committee import Committee
from riskgraph.models.raw_values import as_weights

# A feature that raises the odds of default by less than about 5% is no reason to give a borrower.
LEAST_REASON = 0.05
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
    'guarantors is low (guarantors < 1)'
    """
    committee = _committee(model)
    frame = committee._matched(X)
    raised = committee.contributions(frame).to_numpy()
    worst_first = np.argsort(-raised, axis=1, kind="stable")[:, :count]
    worst = np.take_along_axis(raised, worst_first, axis=1)
    slight = worst < LEAST_REASON
    # A rejected borrower is owed a reason, even where no one feature counted for much.
    owed = np.flatnonzero(slight[:, 0] & (worst[:, 0] > 0))
    if len(owed):
        slight[owed, 0] = committee._probability(frame.iloc[owed]) < committee.cutoff_
    worst_first[slight] = -1
    codes = committee.binner_.codes(frame)
    reasons = np.full((len(frame), count), None)
    for position in np.unique(worst_first[~slight]):
        rows, places = np.nonzero(worst_first == position)
        reasons[rows, places] = _in_words(
            committee.binner_, frame.iloc[rows, position], codes[rows, position]
        )
    names = [f"reason_{place + 1}" for place in range(count)]
    return pd.DataFrame(reasons, index=frame.index, columns=names, dtype="str")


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
    frame = committee._matched(X)
    if len(frame) != 1:
        raise InputError(f"A breakdown is of one loan, but X has {len(frame)} rows.")
    bins = zip(frame.columns, committee.binner_.codes(frame)[0], strict=True)
    table = pd.DataFrame(
        {
            "feature": frame.columns,
            "value": frame.astype(object).to_numpy()[0],
            "sub_feature": [committee.binner_.labels(name)[code] for name, code in bins],
            "contribution": committee.contributions(frame).to_numpy()[0],
        }
    )
    table = _largest_first(table, "contribution")
    table.attrs["base"] = float(committee.base_log_odds(frame)[0])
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
    frame = committee._matched(X)
    weight = as_weights(sample_weight, len(frame))
    weight = np.ones(len(frame)) if weight is None else weight
    contributions, codes = committee.contributions(frame), committee.binner_.codes(frame)
    bins = pd.concat(
        _by_bin(
            committee.binner_.labels(name), code, contributions[name].to_numpy(), weight
        ).assign(feature=name, layer=layers.get(name, OTHER_LAYER))
        for name, code in zip(frame.columns, codes.T, strict=True)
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


def _in_words(binner: SubFeatureBinner, column: pd.Series, codes: np.ndarray) -> np.ndarray:
    """Each value's sub-feature, or the value itself where its bin is a catch-all."""
    name = str(column.name)
    bins, labels = binner._bins[name], binner.labels(name)
    if isinstance(bins, Intervals) and bins.cuts:
        return np.array(_with_direction(binner, name, bins), dtype=object)[codes]
    words = np.array(labels, dtype=object)[codes]
    vague = codes == (0 if isinstance(bins, Intervals) else len(labels) - 2)
    words[vague] = [f"{name} = {_printed(value)}" for value in column[vague].tolist()]
    return words


def _with_direction(binner: SubFeatureBinner, name: str, bins: Intervals) -> list[str]:
    """The labels, saying which intervals are low or high for the training loans."""
    labels = binner.labels(name)
    if bins.kind == "flag":
        return labels
    low, high = ("early", "late") if bins.kind == "date" else ("low", "high")
    counts = binner.table(name)["count"].to_numpy()[: bins.ordinary]
    middles = (counts.cumsum() - counts / 2) / (counts.sum() or 1)
    for code, middle in enumerate(middles):
        if code == 0 or middle < 0.35:
            labels[code] = f"{name} is {low} ({labels[code]})"
        elif code == len(middles) - 1 or middle > 0.65:
            labels[code] = f"{name} is {high} ({labels[code]})"
    return labels


def _printed(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
