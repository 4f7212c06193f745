"""A feature's bins as a table and as a plot."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from riskgraph.models.binning.evidence import Totals, information_value, weight_of_evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def share_table(labels: list[str], count: np.ndarray) -> pd.DataFrame:
    """Each bin's count and share of the rows."""
    return pd.DataFrame({"bin": labels, "count": count, "share": count / count.sum()})


def outcome_table(
    labels: list[str], good: np.ndarray, bad: np.ndarray, totals: Totals
) -> pd.DataFrame:
    """Each bin's counts and default rate, with `woe` and `iv` if the rows hold both outcomes."""
    table = share_table(labels, good + bad).assign(goods=good, defaults=bad)
    table["default_rate"] = table["defaults"] / table["count"]
    both = totals.good > 0 and totals.bad > 0
    table["woe"] = weight_of_evidence(good, bad, totals) if both else np.nan
    table["iv"] = information_value(good, bad, totals) if both else np.nan
    return table


def beside_fitted(table: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """Add the training figures, and each bin's part of the population stability index."""
    new, old = table["count"].to_numpy(), fitted["count"].to_numpy()
    # The index is the information value of telling new rows from training rows.
    psi = information_value(new, old, Totals(new.sum(), old.sum()))
    return table.assign(fitted_share=fitted["share"], fitted_woe=fitted["woe"], psi=psi)


def plot_table(table: pd.DataFrame, title: str) -> "Figure":
    """Each occupied bin's share of rows, beside its default rate where outcomes are known."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    table = table[table["count"] > 0]
    panels = {"share": ("Share of rows", "#9db4c8"), "default_rate": ("Default rate", "#b5483a")}
    shown = [name for name in panels if name in table]
    figure = Figure(figsize=(9, 1.4 + 0.35 * len(table)), layout="constrained")
    axes = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for name, panel in zip(shown, axes, strict=True):
        bars = panel.barh(range(len(table)), table[name], color=panels[name][1])
        panel.bar_label(bars, fmt="{:.1%}", padding=3)
        panel.set_xlabel(panels[name][0])
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.locator_params(axis="x", nbins=4)
        panel.margins(x=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    # Users' text is never read as a formula, whatever dollar signs it holds.
    axes[0].set_yticks(range(len(table)), table["bin"], parse_math=False)
    axes[0].invert_yaxis()
    figure.suptitle(title, parse_math=False)
    return figure
