"""The learned rule for which ties make an edge, and how large communities are."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

# A young book has few months to pay in: paying in this share of them is regular enough.
REGULAR = 2 / 3
MOST_KINDS = 24

WORDS = {
    "months": "in at least {:g} months of the window",
    "frequency": "at least {:g} times a month",
    "traffic": "at least {:.1%} of the payer's outflow or the receiver's inflow",
    "size_ratio": "at least {:.1%} of the smaller party's turnover",
    "mean_payment": "at least {:,.2f} a payment",
}


def rule_measure(ties: pd.DataFrame, name: str) -> np.ndarray:
    """A measure on which the rule can set a floor: one of the keys of `WORDS`."""
    if name == "months":
        return np.where(ties["regularity"] >= REGULAR, np.inf, ties["months"])
    if name == "traffic":
        return np.maximum(ties["inflow_share"], ties["outflow_share"]).to_numpy()
    if name == "mean_payment":
        return (ties["amount"] / ties["payments"]).to_numpy()
    return ties[name].to_numpy()


def link_kinds(ties: pd.DataFrame) -> dict[str, bool]:
    """The commonest kinds of link, by name, and whether the weights of each vary."""
    weights = ties[~ties["payment"]].groupby("kind")["weight"]
    commonest = weights.size().nlargest(MOST_KINDS).index
    return (weights.nunique() > 1)[commonest].sort_index().to_dict()


@dataclass(frozen=True)
class EdgeRule:
    """Which ties make an edge, and how large communities are. Both are learned.

    Attributes:
        floors: The least value of each measure for a payment tie to be kept. Links always are.
        scale: Leiden's resolution is the number of parties with an edge over this.
        debtors_only: Whether the network has only borrowers.
        kinds: The kinds of link that have features of their own, and whether weights are summed.
        search: A row for each rule that was tried.
    """

    floors: dict[str, float] = field(default_factory=dict)
    scale: float = 64
    debtors_only: bool = False
    kinds: dict[str, bool] = field(default_factory=dict)
    search: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False, repr=False)

    def keeps(self, ties: pd.DataFrame) -> np.ndarray:
        """Whether each tie makes an edge."""
        passes = np.ones(len(ties), dtype=bool)
        for name, floor in self.floors.items():
            passes &= rule_measure(ties, name) >= floor
        return passes | ~ties["payment"].to_numpy()

    def condition(self) -> str:
        """What a pair must pay to make an edge, in words."""
        parts = [
            words.format(self.floors[name]) for name, words in WORDS.items() if name in self.floors
        ]
        return " and ".join(parts) or "at all"

    def describe(self) -> str:
        """The rule in two sentences.

        >>> print(EdgeRule({"months": 2}).describe().partition(". ")[0])
        Two parties share an edge if they are linked, or one paid the other in at least 2 months \
of the window
        """
        who = "borrowers" if self.debtors_only else "parties"
        return (
            f"Two {who} share an edge if they are linked, or one paid the other "
            f"{self.condition()}. Leiden's resolution is 1 for every {self.scale:g} {who}."
        )

    def choices(self) -> dict[str, Any]:
        """The rule without its `search` table: the part that identifies a cached snapshot."""
        return {
            "floors": dict(sorted(self.floors.items())),
            "scale": float(self.scale),
            "debtors_only": self.debtors_only,
            "kinds": dict(sorted(self.kinds.items())),
        }

    def to_state(self) -> dict[str, Any]:
        return self.choices() | {"search": self.search.to_dict("split", index=False)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state | {"search": pd.DataFrame(**state["search"])})
