"""The network as it stood at the end of one date."""

from dataclasses import dataclass

import pandas as pd

TIE_COLUMNS = [
    *("source", "target", "payment", "kind"),
    *("amount", "inflow_share", "outflow_share", "size_ratio"),
    *("frequency", "regularity", "age_months", "stability"),
    *("weight", "kept", "same_community"),
]


@dataclass(frozen=True)
class Snapshot:
    """Parties and their ties, from what was known by the end of `date`.

    Attributes:
        date: `None` for a book without dates.
        parties: Indexed by party id, sorted. `community` numbers the party's community within
            this snapshot (-1 for none); the other columns are its numeric features or, without
            those, whether it is `silent`: it paid regularly, and has stopped paying everyone.
        ties: A row for each pair that paid within the window and for each link in force, sorted.
            `source` and `target` are positions in `parties`; money goes from source to target.

            - `payment`: whether it is a payment tie. `kind`: the kind of a link, else empty.
            - `amount`; `inflow_share`, of the receiver's inflow; `outflow_share`, of the payer's
              outflow; `size_ratio`, of the smaller party's turnover.
            - `frequency`, payments a month; `regularity`, the share of the window's months with
              a payment; `age_months`, since the first payment; `stability`, from 0 to 1.
            - `weight`: a link's own. `kept`: whether the edge rule keeps the tie.
              `same_community`.

            A measure that does not apply to a tie is NaN.
    """

    date: pd.Timestamp | None
    parties: pd.DataFrame
    ties: pd.DataFrame
